"""Score a checkpoint of a segmentor or a detector on the config's test set."""

from common import parser, read_config, run
from mmengine.registry import RUNNERS

from mm_leafdisease.tool.scoring.conditions import CONDITIONS


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("checkpoint")
    arguments.add_argument("--out", help="a folder for predicted masks, or COCO-format boxes")
    arguments.add_argument("--show-dir", help="a folder for pictures of the predictions")
    arguments.add_argument("--condition", choices=CONDITIONS, help="make a segmentor's test harder")
    args = arguments.parse_args()
    cfg = read_config(args.config, args)
    cfg.load_from, cfg.resume = args.checkpoint, False
    detector = cfg.default_scope == "mmdet"
    if args.condition and detector:
        arguments.error("--condition moves masks only. Use `leafdisease evaluate --robustness`.")
    if args.condition:
        dataset = cfg.test_dataloader.dataset
        load, *rest = (step for step in dataset.pipeline if step.type != "LoadAnnotations")
        condition = {"type": "LeafTestCondition", "condition": args.condition}
        dataset.pipeline = [load, {"type": "LoadAnnotations"}, condition, *rest]
    if args.out and detector:
        cfg.test_evaluator.outfile_prefix = f"{args.out}/boxes"
    elif args.out:
        cfg.test_evaluator.output_dir = args.out
    if args.show_dir:
        cfg.default_hooks.visualization.update(draw=True, interval=1)
        cfg.visualizer.save_dir = args.show_dir
    RUNNERS.build(cfg).test()


if __name__ == "__main__":
    run(main)
