"""Training stages in a second process, since a second thread speeds up a step very little."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from threading import Thread

import torch

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.fitting.stage_training import StageJob
from mm_leafdisease.tool.fitting.time_budget import Deadline
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.registration import register_all

Turn = tuple[StageJob, float]  # a job, and its share of the time that is left when it starts


@contextmanager
def training_aside(turns: Sequence[Turn], deadline: Deadline, threads: int) -> Iterator[None]:
    """Train these in turn, with `threads` of this process's threads."""
    own = torch.get_num_threads()
    # multiprocessing would run the caller's script again. -P: nor may a file beside it be imported.
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors, env=environment) as process,
    ):
        assert process.stdin
        try:
            with suppress(BrokenPipeError):  # its own error is told below
                pickle.dump((turns, deadline, threads), process.stdin)
                process.stdin.flush()
            torch.set_num_threads(own - threads)
            yield
            if process.wait():
                errors.seek(0)
                said = errors.read().strip().splitlines()
                raise InputError(
                    f"Training stopped ({said[-1] if said else 'killed, perhaps for memory'}). "
                    "Put that right and run the same command, which resumes."
                )
        finally:
            torch.set_num_threads(own)
            process.kill()
            with suppress(BrokenPipeError):
                process.stdin.close()


def _end_with_the_parent() -> None:
    """Or it would go on writing checkpoints under a fit that has been resumed."""
    os.read(0, 1)
    os._exit(1)


def _main() -> None:
    register_all()
    console.quiet = True
    turns, deadline, threads = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_the_parent, daemon=True).start()
    torch.set_num_threads(threads)
    for job, share in turns:
        job.train(None, deadline.share(share))


if __name__ == "__main__":
    _main()
