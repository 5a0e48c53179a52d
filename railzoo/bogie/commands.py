"""The commands for rolling stock."""

from argparse import ArgumentTypeError, Namespace
from operator import attrgetter

from railzoo.core.commands import Commands, add_inspection_flags, call, calling, exit_status


def add_commands(commands: Commands) -> None:
    bogie = commands.add("inspect bogie", help="videos or a stream of passing trains")
    bogie.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="videos, a folder of videos or frames, or a URL",
    )
    add_inspection_flags(bogie)
    bogie.add_argument("--watch", action="store_true", help="examine videos as they arrive")
    bogie.add_argument("--px-per-m", type=float, help="on the train's side, for speed and length")
    bogie.add_argument("--fps", type=float, help="the rate of capture, for slow motion or a folder")
    bogie.add_argument("--min-score", type=float, help="the least chance of a fault (default: 0.5)")
    bogie.add_argument("--rules", metavar="CSV", help="how urgent each fault is")
    bogie.add_argument("--consist", metavar="FILE", help="the vehicles' numbers, as they pass")
    bogie.add_argument("--annotate", action="store_true", help="write a video with faults in red")
    bogie.set_defaults(call=_inspect)

    adapt = commands.add("adapt bogie", help="a model for one trackside camera, with no labels")
    adapt.add_argument("videos", nargs="+", metavar="VIDEO_OR_FOLDER")
    adapt.add_argument("--out", required=True, metavar="SITE.onnx")
    adapt.add_argument("--labels", metavar="DIR", help="of `label bogie`, with your corrections")
    adapt.add_argument("--max-images", type=int, help="the budget of training (default: 6000)")
    adapt.add_argument("--overwrite", action="store_true", help="replace --out and its picture")
    adapt.set_defaults(call=calling("adapt_bogie", attrgetter("problems")))

    label = commands.add("label bogie", help="pre-label one bogie of each type, and some frames")
    label.add_argument("video", metavar="VIDEO_OR_FOLDER")
    label.add_argument("--out", required=True, metavar="DIR")
    label.add_argument("--count", type=int, help="frames, besides the types (default: 10)")
    label.set_defaults(call=calling("label_bogie", attrgetter("problems")))
    for command in (adapt, label):
        command.add_argument("--fps", type=float, help="the rate of capture, as for `inspect`")
        command.add_argument("--teacher", metavar="DIR", help="its weights (default: the hub's)")

    train = commands.add("simulate bogie", help="a train pass: video, labelled frames and truth")
    train.add_argument("--out", required=True, metavar="DIR")
    train.add_argument("--trains", type=int, help="each with its own look (default: 1)")
    train.add_argument("--seed", type=int, help="of the first train")
    train.add_argument(
        "--kind", choices=("coach", "freight", "mixed", "hauled"), help="default: in turn"
    )
    train.add_argument("--vehicles", type=int, help="default: 3")
    train.add_argument("--faults", type=float, help="on a bogie, on average (default: 0.5)")
    train.add_argument("--covers", type=float, help="chance that a sheet hides part of a bogie")
    train.add_argument("--size", type=_size, metavar="WxH", help="default: 960x540")
    train.add_argument("--fps", type=float, help="default: 60")
    train.add_argument("--view-m", type=float, help="how much track the picture holds")
    train.add_argument("--views", type=int, help="labelled frames of each bogie (default: 5)")
    train.add_argument("--stop-s", type=float, help="the train stands for this long, half way")
    train.add_argument("--shake-px", type=float, help="the camera shakes and drifts")
    train.add_argument("--no-video", dest="video", action="store_false")
    train.set_defaults(call=calling("simulate_bogie"))

    faults = commands.add("simulate faults", help="paint faults into labelled frames")
    faults.add_argument("data", metavar="LABELLED")
    faults.add_argument("--out", required=True, metavar="DIR")
    faults.add_argument("--share", type=float, help="of the pictures (default: 0.3)")
    faults.add_argument("--seed", type=int)
    faults.set_defaults(call=calling("induce_faults"))

    keys = commands.add("data keyframes", help="write a video's key frames, to be labelled")
    keys.add_argument("video", metavar="VIDEO_OR_FOLDER")
    keys.add_argument("--out", required=True, metavar="DIR")
    keys.add_argument("--count", type=int, help="keep only so many, evenly spread")
    keys.add_argument("--start", type=float, metavar="SECONDS")
    keys.add_argument("--stop", type=float, metavar="SECONDS")
    keys.set_defaults(call=calling("key_frames"))


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().replace("×", "x").partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise ArgumentTypeError("write it as 1920x1080")
    return int(width), int(height)


def _inspect(args: Namespace) -> int:
    from railzoo.bogie.live.api import is_one_train
    from railzoo.bogie.live.records import BlindTime

    model = call("load", args, job="bogie")
    if not args.watch and is_one_train(args.sources, args.out):
        run = call("inspect_bogie", args, model=model, video=args.sources[0])
        return exit_status(run.not_inspected)
    events = call("iter_bogie", args, model=model)
    return exit_status(sum(isinstance(e, BlindTime) or bool(e.not_inspected) for e in events))
