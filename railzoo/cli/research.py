"""The commands that make and score models."""

import argparse
from argparse import Namespace
from typing import Any

import railzoo
from railzoo.cli.field import NOT_ALL_INSPECTED, exit_status
from railzoo.core.shipped import plugin_models, recipes, sweeps
from railzoo.io.files import read_text

MORE = (
    "Any LightningCLI flag may follow, such as --trainer.max_time 00:00:07:00 or "
    "--model.optimizer.lr 0.002. --print_config lists them all with their values, and "
    "`--data.help DetectionData` and `--model.help DetectionTask` explain them."
)
TRUST = "let the checkpoint name network classes from outside railzoo, which runs their code"


def add_commands(commands: Any, data: Any) -> None:
    listing = commands.add_parser("list", help="list the recipes, sweeps and plug-in models")
    listing.set_defaults(call=_list)

    fit = _recipe_command(commands, "fit", "train a recipe on labelled pictures")
    fit.add_argument("--out", metavar="RUN", help="a new folder for the run (default: below runs/)")
    fit.add_argument("--resume", action="store_true", help="go on with the run in --out")
    fit.add_argument("--ckpt_path", help="go on from this checkpoint of a run")
    fit.set_defaults(call=_fit)

    for name, purpose in (
        ("validate", "score a model on the validation split"),
        ("test", "score a model on the test split"),
        ("predict", "inspect every picture in --data.root with a checkpoint"),
    ):
        score = _recipe_command(commands, name, purpose)
        score.add_argument("--ckpt_path", help="a run, a checkpoint or `shipped` (default: --out)")
        score.add_argument("--out", metavar="RUN", help="results go to a new folder in it")
        score.set_defaults(call=_score, stage=name)

    export = commands.add_parser("export", help="turn a run into one checked ONNX file")
    export.add_argument("checkpoint", metavar="RUN_OR_CHECKPOINT")
    export.add_argument("--out", required=True, metavar="MODEL.onnx")
    export.add_argument("--int8", action="store_true", help="faster, if it loses under 0.01 mAP50")
    export.add_argument(
        "--data.root", dest="data", metavar="DIR", help="to check on (default: the run's)"
    )
    export.add_argument("--recall", type=float, help="set the threshold for this recall on val")
    export.add_argument(
        "--false-alarms", type=float, help="or for this many a frame, or a km with a scale"
    )
    export.add_argument("--mm-per-px", type=float, help="the scale along the rail")
    export.add_argument("--overwrite", action="store_true")
    export.add_argument("--trust", action="store_true", help=TRUST)
    export.set_defaults(call=_export)

    compare = _experiment(commands, "compare", "train or load models, and set them side by side")
    compare.add_argument("models", nargs="+", metavar="RECIPE_OR_RUN")
    compare.add_argument("--out", required=True, metavar="DIR", help="an unfinished one resumes")
    compare.add_argument("--seeds", type=int, nargs="+", default=[0])
    compare.add_argument("--split", choices=("val", "test"), default="test")
    compare.add_argument("--noise", type=float, nargs="*", default=[0.05, 0.1])
    compare.add_argument("--trust", action="store_true", help=TRUST)
    compare.set_defaults(call=_compare)

    sweep = _experiment(commands, "sweep", "run a W&B sweep file here, with no server")
    sweep.add_argument("file", metavar="SWEEP.yaml", help="a path or shipped name")
    sweep.add_argument("--out", metavar="DIR", help="an unfinished one resumes")
    sweep.add_argument("--count", type=int, help="at most so many runs")
    sweep.set_defaults(call=_sweep)

    check = data.add_parser("check", help="look labelled pictures over before training")
    check.add_argument("data", metavar="DIR")
    check.add_argument("--out", metavar="DIR", help="default: railzoo-check")
    check.set_defaults(call=_check)

    fetch = data.add_parser("fetch", help="download a public data set, with checksums")
    fetch.add_argument("name", help="rail400 or india-wagons")
    fetch.add_argument("--out", metavar="DIR", help="default: a folder of that name")
    fetch.add_argument("--mirror", metavar="URL", help="a copy of the upstream repository's files")
    fetch.set_defaults(call=_fetch)


def _recipe_command(commands: Any, name: str, purpose: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=purpose, description=purpose, epilog=MORE, allow_abbrev=False
    )
    parser.add_argument(
        "-c",
        "--config",
        action="append",
        metavar="RECIPE",
        help="a path or shipped name; repeat it to overlay (default: rail/fast)",
    )
    parser.add_argument("--data.root", dest="data", metavar="DIR", help="the labelled pictures")
    parser.add_argument("--trust", action="store_true", help=TRUST)
    parser.set_defaults(options=[])
    return parser


def _experiment(commands: Any, name: str, purpose: str) -> argparse.ArgumentParser:
    more = "Flags of `railzoo fit` may follow, such as --max_images 24000 or --wandb."
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=purpose, description=purpose, epilog=more, allow_abbrev=False
    )
    parser.add_argument("--data.root", dest="data", metavar="DIR", help="the labelled pictures")
    parser.set_defaults(options=[])
    return parser


def _list(_: Namespace) -> None:
    for name, path in (recipes() | sweeps()).items():
        first = read_text(path).partition("\n")[0].strip()
        print(f"{name:24} {first.removeprefix('# ') if first.startswith('#') else ''}")
    for name, class_path in plugin_models().items():
        print(f"{name:24} A plug-in model: {class_path}")


def _compare(args: Namespace) -> int:
    comparison = railzoo.compare(
        args.models,
        args.data,
        args.out,
        args.options,
        args.seeds,
        args.split,
        args.noise,
        args.trust,
    )
    return NOT_ALL_INSPECTED if comparison.failed else 0


def _sweep(args: Namespace) -> int:
    comparison = railzoo.sweep(args.file, args.data, args.out, args.options, args.count)
    return NOT_ALL_INSPECTED if comparison.failed else 0


def _fit(args: Namespace) -> None:
    resume = args.ckpt_path or args.resume
    railzoo.fit(args.config, args.data, args.out, args.options, resume, args.trust)


def _score(args: Namespace) -> int:
    stage = getattr(railzoo, args.stage)
    result = stage(args.ckpt_path, args.data, args.out, args.options, args.config, args.trust)
    return exit_status(result) if args.stage == "predict" else 0


def _export(args: Namespace) -> None:
    railzoo.export_model(
        args.checkpoint,
        args.out,
        args.int8,
        data=args.data,
        recall=args.recall,
        false_alarms=args.false_alarms,
        mm_per_px=args.mm_per_px,
        overwrite=args.overwrite,
        trust=args.trust,
    )


def _check(args: Namespace) -> None:
    railzoo.check_data(args.data, args.out)


def _fetch(args: Namespace) -> None:
    railzoo.fetch(args.name, args.out, args.mirror)
