"""The commands that make and score models."""

from argparse import ArgumentParser, Namespace
from operator import attrgetter

from railzoo.core.commands import TRUST, Commands, call, calling, exit_status

MORE = (
    "Any LightningCLI flag may follow, such as --trainer.max_time 00:00:07:00 or "
    "--model.optimizer.lr 0.002. --print_config lists them all with their values, and "
    "`--data.help DetectionData` and `--model.help DetectionTask` explain them."
)
SCORE_FLAGS = "Flags of `railzoo test` may follow, such as --model.metrics.rule ciou."
FIT_FLAGS = "Flags of `railzoo fit` may follow, such as --max_images 24000 or --wandb."


def add_commands(commands: Commands) -> None:
    listing = commands.add("list", help="list the recipes, and which of them come with weights")
    listing.set_defaults(call=_list)

    fit = _recipe_command(commands, "fit", "train a recipe on labelled pictures")
    fit.add_argument("--out", metavar="RUN", help="a new folder for the run (default: below runs/)")
    fit.add_argument("--resume", action="store_true", help="go on with the run in --out")
    fit.add_argument("--ckpt_path", help="go on from this checkpoint of a run")
    fit.set_defaults(call=_fit)

    for name, purpose in (
        ("validate", "score a model on the validation split"),
        ("test", "score a model on the test split"),
        ("predict", "findings or masks for every image in --data.root"),
    ):
        score = _recipe_command(commands, name, purpose)
        score.add_argument(
            "--ckpt_path",
            dest="checkpoint",
            help="a run, a checkpoint or `shipped` (default: --out)",
        )
        score.add_argument("--out", metavar="RUN", help="results go to a new folder in it")
        if name == "predict":
            score.add_argument("--device", help="where the network runs: cpu, cuda or cuda:1")
        score.set_defaults(
            call=calling(name, attrgetter("not_inspected") if name == "predict" else None)
        )

    score = _with_options(commands, "score", "score any program's predictions", SCORE_FLAGS)
    score.add_argument("predictions", metavar="PREDICTIONS", help="COCO JSON, or a YOLO folder")
    score.add_argument("--out", metavar="DIR", help="a new folder (default: runs/score)")
    score.add_argument("--split", help="train, val, test or all (default: the predictions')")
    score.add_argument(
        "--min-score", type=float, help="for precision and recall (default: best F1)"
    )
    score.add_argument("--first-class", type=int, help="the category_id of the first class")
    score.set_defaults(call=calling("score"))

    export = commands.add("export", help="turn a run into one checked ONNX file")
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
    export.set_defaults(call=calling("export_model"))

    compare = _with_options(
        commands, "compare", "train or load models, and compare them", FIT_FLAGS
    )
    compare.add_argument("models", nargs="+", metavar="MODEL", help="a recipe, run or predictions")
    compare.add_argument("--out", required=True, metavar="DIR", help="an unfinished one resumes")
    compare.add_argument("--seeds", type=int, nargs="+", help="default: 0")
    compare.add_argument("--split", choices=("val", "test"), help="default: test")
    compare.add_argument("--folds", type=int, metavar="K", help="cross-validate by run or train")
    compare.add_argument("--reference", metavar="MODEL", help="for differences (default: the best)")
    compare.add_argument("--noise", type=float, nargs="*", help="default: 0.05 0.1")
    compare.add_argument("--trust", action="store_true", help=TRUST)
    compare.set_defaults(call=_compare)

    sweep = _with_options(commands, "sweep", "run a W&B sweep file here, with no server", FIT_FLAGS)
    sweep.add_argument("file", metavar="SWEEP.yaml", help="a path or shipped name")
    sweep.add_argument("--out", metavar="DIR", help="an unfinished one resumes")
    sweep.add_argument("--count", type=int, help="at most so many runs")
    sweep.set_defaults(call=calling("sweep", attrgetter("failed")))

    check = commands.add("data check", help="look labelled pictures over before training")
    check.add_argument("data", metavar="DIR")
    check.add_argument("--out", metavar="DIR", help="default: railzoo-check")
    check.add_argument("--kind", choices=("rail", "bogie"), help="default: told from the labels")
    check.add_argument("--data.group", dest="group", metavar="REGEX", help="as for fit")
    check.add_argument("--data.split_seed", dest="split_seed", type=int, help="as for fit")
    check.set_defaults(call=calling("check_data"))

    fetch = commands.add("data fetch", help="download a public data set, with checksums")
    fetch.add_argument("name", help="rail400 or india-wagons")
    fetch.add_argument("--out", metavar="DIR", help="default: a folder of that name")
    fetch.add_argument("--mirror", metavar="URL", help="a copy of the upstream repository's files")
    fetch.set_defaults(call=calling("fetch"))


def _with_options(commands: Commands, name: str, purpose: str, more: str = MORE) -> ArgumentParser:
    """A command that hands the flags which it does not know to a recipe."""
    parser = commands.add(name, purpose, epilog=more, allow_abbrev=False)
    parser.add_argument("--data.root", dest="data", metavar="DIR", help="the labelled pictures")
    parser.set_defaults(options=[])
    return parser


def _recipe_command(commands: Commands, name: str, purpose: str) -> ArgumentParser:
    parser = _with_options(commands, name, purpose)
    parser.add_argument(
        "-c",
        "--config",
        dest="recipe",
        action="append",
        help="a path or shipped name; repeat it to overlay (default: rail/fast)",
    )
    parser.add_argument("--trust", action="store_true", help=TRUST)
    return parser


def _list(_: Namespace) -> None:
    from railzoo.engine.listing import as_text, list_recipes

    print(as_text(list_recipes()))


def _compare(args: Namespace) -> int:
    return exit_status(call("compare", args, data=args.data).failed)


def _fit(args: Namespace) -> None:
    call("fit", args, resume=args.ckpt_path or args.resume)
