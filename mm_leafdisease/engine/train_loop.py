"""A loop by iterations that resumes at once."""

from itertools import chain, islice, repeat
from typing import Any

from mmengine.dataset import InfiniteSampler
from mmengine.registry import LOOPS
from mmengine.runner.loops import IterBasedTrainLoop, _InfiniteDataloaderIterator


def restart_batches(loop: IterBasedTrainLoop) -> None:
    """Start fresh loader workers, at the photos that follow the steps already taken."""
    loader = loop.dataloader
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    if isinstance(sampler, InfiniteSampler):
        seen = loop.iter * getattr(loader.batch_sampler, "batch_size", 1)
        sampler.indices = islice(sampler._indices_of_rank(), seen, None)
    elif hasattr(sampler, "set_epoch"):
        sampler.set_epoch(loop.iter)
    loader._iterator = None  # Where persistent workers are kept.
    loop.dataloader_iterator = _InfiniteDataloaderIterator(loader)


@LOOPS.register_module()
class NoReplayTrainLoop(IterBasedTrainLoop):
    """Upstream's loop resumes by loading and augmenting every batch it has already trained on."""

    dataloader_iterator: Any

    def run(self) -> Any:
        if self.iter:
            restart_batches(self)
            self.dataloader_iterator = chain(repeat(None, self.iter), self.dataloader_iterator)
        return super().run()
