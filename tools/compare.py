"""Train and score a set of configs, and write their table. Run it again to resume."""

from pathlib import Path

from common import parser, read_config, run

from mm_leafdisease import InputError
from mm_leafdisease.tool.comparison.runs import compare


def main() -> None:
    arguments = parser(__doc__, many_configs=True)
    arguments.add_argument("--steps", type=int, help="train every config for this many")
    arguments.add_argument("--size", type=int, help="give every network a square of this side")
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = arguments.parse_args()
    paths = list(dict.fromkeys(args.config))  # The baseline may be named first, then by a pattern.
    configs = {path.stem: read_config(path, args) for path in paths}
    if len(configs) < len(paths):
        raise InputError("Two of the configs have the same file name. Rename one.")
    seeds = list(dict.fromkeys(args.seeds))
    print(compare(configs, seeds, Path(args.work_dir or "work_dirs/compare")))


if __name__ == "__main__":
    run(main)
