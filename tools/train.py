"""Train a segmentor or a detector. Takes the arguments of MMSeg's and MMDet's scripts."""

from common import parser, read_config, run
from mmengine.registry import RUNNERS


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--steps", type=int, help="stretch the whole schedule to this length")
    arguments.add_argument(
        "--resume", nargs="?", const=True, help="from this file, or the work_dir's latest"
    )
    arguments.add_argument("--amp", action="store_true", help="mixed precision, on a GPU")
    arguments.add_argument(
        "--auto-scale-lr", action="store_true", help="scale the rate with the total batch size"
    )
    args = arguments.parse_args()
    cfg = read_config(args.config, args)
    if args.amp:
        cfg.optim_wrapper.type = "AmpOptimWrapper"
    if args.auto_scale_lr:
        batch_size = cfg.train_dataloader.batch_size
        cfg.setdefault("auto_scale_lr", {"base_batch_size": batch_size})
        cfg.auto_scale_lr.enable = True
    if args.resume:
        cfg.resume = True
        cfg.load_from = None if args.resume is True else args.resume
    RUNNERS.build(cfg).train()


if __name__ == "__main__":
    run(main)
