"""Score a checkpoint of a segmentor or a detector on the config's test set."""

from common import parser, read_config, run
from mmengine.registry import RUNNERS

from mm_leafdisease import InputError
from mm_leafdisease.tool.scoring.conditions import CONDITIONS


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("checkpoint")
    arguments.add_argument("--out", help="a folder for the predicted masks, boxes or diseases")
    arguments.add_argument("--show-dir", help="a folder for pictures of the predictions")
    arguments.add_argument("--condition", choices=CONDITIONS, help="make a segmentor's test harder")
    args = arguments.parse_args()
    cfg = read_config(args.config, args)
    cfg.load_from, cfg.resume = args.checkpoint, False
    if not cfg.get("test_dataloader"):
        raise InputError(f"{args.config}: has no test set. Score it with `leafdisease evaluate`.")
    dataset, detector = cfg.test_dataloader.dataset, cfg.default_scope == "mmdet"
    if args.condition and detector:
        arguments.error("--condition moves masks only. Use `leafdisease evaluate --robustness`.")
    if dataset.type == "LeafSamples" and (args.condition or args.show_dir):
        raise InputError(
            f"{args.config}: is tested on generated patches, but --condition and --show-dir need "
            "image files. Use `leafdisease evaluate --robustness` or `leafdisease predict`."
        )
    if args.condition:
        load, *rest = (step for step in dataset.pipeline if step.type != "LoadAnnotations")
        condition = {"type": "LeafTestCondition", "condition": args.condition}
        dataset.pipeline = [load, {"type": "LoadAnnotations"}, condition, *rest]
    if args.out:
        metric = cfg.test_evaluator
        metric = metric[0] if isinstance(metric, list) else metric
        metric.update(
            {"outfile_prefix": f"{args.out}/boxes"} if detector else {"output_dir": args.out}
        )
    if args.show_dir:
        cfg.default_hooks.visualization.update(draw=True, interval=1)
        cfg.visualizer.save_dir = args.show_dir
    RUNNERS.build(cfg).test()


if __name__ == "__main__":
    run(main)
