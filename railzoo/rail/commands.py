"""The commands that inspect track. With an exported model none of them needs torch."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from railzoo.core.commands import Commands, add_inspection_flags, call, calling, exit_status
from railzoo.io.files import unused

SURVEY_FLAGS: dict[str, dict[str, Any]] = {
    "line": {"help": "the line's name"},
    "rail": {"help": "which rail, such as left"},
    "start_chainage_m": {"type": float, "metavar": "M", "help": "where the first frame starts"},
    "direction": {"choices": ("increasing", "decreasing"), "help": "of the chainage"},
    "mm_per_px_along": {"type": float, "metavar": "MM"},
    "mm_per_px_across": {"type": float, "metavar": "MM"},
    "head_px": {"type": float, "metavar": "PX", "help": "the head's width, if it is misjudged"},
    "positions": {"metavar": "FILE", "help": "a CSV table of places by frame, or a GPX track"},
    "clock_offset_s": {"type": float, "metavar": "S", "help": "added to frame times, for GPX"},
    "frames_in_order": {
        "action": "store_const",
        "const": True,
        "help": "each file follows the one before, whatever its name",
    },
}


def add_commands(commands: Commands) -> None:
    rail = commands.add("inspect rail", help="frames or video of one rail or two")
    rail.add_argument("frames", nargs="+", metavar="FOLDER_OR_FILE")
    add_inspection_flags(rail)
    rail.add_argument("--min-score", type=float, help="default: the model's own threshold")
    rail.add_argument("--watch", action="store_true", help="go on as frames arrive, until Ctrl-C")
    rail.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster")
    survey = rail.add_argument_group("survey", "With no scale, places and sizes are in pixels.")
    survey.add_argument("--survey", metavar="YAML", help="these settings, codes and severities")
    for name, options in SURVEY_FLAGS.items():
        survey.add_argument(f"--{name.replace('_', '-')}", **options)
    rail.set_defaults(call=_inspect_rail)

    diff = commands.add("diff", help="what changed between two inspections of one rail")
    diff.add_argument("old", metavar="OLD", help="an inspection's folder or findings.json")
    diff.add_argument("new", metavar="NEW")
    diff.add_argument("--out", metavar="DIR", help="default: a new folder in NEW")
    diff.set_defaults(call=_diff)

    review = commands.add("review", help="turn a report's saved review into training labels")
    review.add_argument("review", metavar="review.json")
    review.add_argument("--frames", metavar="PATH", help="of a rail: the inspected folder or video")
    review.add_argument("--out", required=True, metavar="DIR", help="a new folder for the labels")
    review.set_defaults(call=calling("labels_from_review"))

    label = commands.add("label rail", help="frames or video of a rail, for LabelMe or CVAT")
    label.add_argument("frames", nargs="+", metavar="FOLDER_OR_FILE")
    label.add_argument("--out", required=True, metavar="DIR", help="a new folder")
    label.add_argument("--count", type=int, metavar="N", help="frames to choose (default: 20)")
    label.add_argument("--model", help="an ONNX file, run or checkpoint (default: the shipped one)")
    label.add_argument("--head-px", **SURVEY_FLAGS["head_px"])
    label.set_defaults(call=calling("label_rail"))

    track = commands.add("simulate rail", help="a run along one rail")
    track.add_argument("--out", required=True, metavar="DIR")
    track.add_argument("--frames", type=int, help="default: 40")
    track.add_argument("--seed", type=int, help="which track")
    track.add_argument("--visit", type=int, help="later visits find some defects changed")
    track.add_argument("--drift", type=float, help="odometer error, such as 0.01")
    track.add_argument("--reverse", action="store_true", help="run the other way")
    track.set_defaults(call=calling("simulate_rail"))


def _inspect_rail(args: Namespace) -> int:
    survey = {name: getattr(args, name) for name in SURVEY_FLAGS}
    model = call("load", args, job="rail")
    return exit_status(call("inspect_rail", args, model=model, **survey).not_inspected)


def _diff(args: Namespace) -> int:
    beside = Path(args.new) if Path(args.new).is_dir() else Path(args.new).parent
    return exit_status(
        call("diff", args, out=args.out or unused(beside / "diff")).counts["not inspected"]
    )
