"""What adapting settled on, and every reason to doubt it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import Struct

from railzoo.bogie.findings import Examination
from railzoo.bogie.site.lessons import TYPES
from railzoo.bogie.site.site import Footage, Site
from railzoo.bogie.site.viewpoint import WHEEL_PX, WIDTH

MIN_BOGIES = 2
END_PX = WIDTH  # at each end of a train's picture, where a bogie may or may not count as passing
MAX_FINDINGS = 0.35  # for each bogie: a train in service with more is the model's mistake
ODD_PIXELS = (0.2 * WHEEL_PX) ** 2  # of a bogie's parts: with more, it may well have a fault


class TypeRecord(Struct):
    name: str
    bogies: int
    parts: dict[str, int]  # how many it has of each
    taught: bool


class Adaptation(Struct, kw_only=True):
    """The result of `railzoo.adapt_bogie` and `railzoo.label_bogie`."""

    out: Path | None = None  # the model or folder, if it got as far as writing one
    picture: Path | None = None  # of the types, and of the bogies on the train
    types: list[TypeRecord] = []
    problems: list[str] = []  # with any, it failed
    examinations: list[Examination] = []  # of each video, by the new model


def type_records(site: Site) -> list[TypeRecord]:
    return [
        TypeRecord(
            name,
            len(kind.members),
            {part: kind.template.names.count(part) for part in sorted(set(kind.template.names))},
            kind.taught,
        )
        for name, kind in zip(site.names, site.types, strict=True)
    ]


def teacher_problems(site: Site) -> Iterator[str]:
    if len(site.bogies) < MIN_BOGIES:
        yield "fewer than two bogies were found, each a run of two or three axles under one frame"
        return
    for name, kind in zip(site.names, site.types, strict=True):
        if not kind.members:
            yield f"no bogie in the video is like the {name} one that you outlined"
    inner = [x for x in site.stray_axles if any(_is_inner(x, each) for each in site.footage)]
    if len(inner) > 1:
        yield f"{len(inner)} axles belong to no bogie that was found"


def model_problems(site: Site, footage: Footage, run: Examination) -> Iterator[str]:
    """Where the new model's `run` on one video falls short of the teacher."""
    title, bands = footage.reader.title, footage.bands
    if run.unfamiliar:
        yield f"{title}: the new model is unsure of it"
    travels = np.interp(
        [bogie.seconds for bogie in run.bogies],
        [band.seconds for band in bands],
        [band.travel_px for band in bands],
    )
    counted = footage.columns.start - footage.start - travels + WIDTH / 2
    own = [m.at.left + kind.template.image.shape[1] / 2 for kind, m in site.bogies]
    paired = np.abs(counted[:, None] - np.array(own)) < 2 * WHEEL_PX
    missed = sum(_is_inner(x, footage) and n == 0 for x, n in zip(own, paired.sum(0), strict=True))
    extra = sum(_is_inner(x, footage) for x in counted[~paired.any(1)])
    if missed or extra:
        yield f"{title}: the new model misses {missed} of the teacher's bogies, and adds {extra}"
    odd = sum(
        np.count_nonzero(member.odd & (kind.template.owners > 0)) > ODD_PIXELS
        for kind, member in site.bogies
        if member.at.left in footage.columns
    )
    if len(run.findings) > odd + max(2, MAX_FINDINGS * len(run.bogies)):
        yield (
            f"{title}: the new model reports {len(run.findings)} faults on {len(run.bogies)} "
            "bogies, too many for a train in service"
        )


def _is_inner(column: float, footage: Footage) -> bool:
    return bool(footage.columns.start + END_PX < column < footage.columns.stop - END_PX)


def how_to_mend(labels: Path | None, max_images: int | None) -> str:
    """After a failure. `max_images` is given if the teacher did well, and so the model did not."""
    teach = (
        f"correct or add outlines in {labels / TYPES}"
        if labels
        else "run `railzoo label bogie`, outline a bogie, and add --labels"
    )
    first = f"a --max-images above {max_images}" if max_images else "a longer video"
    return f"Try {first}, or {teach}."


def summary(result: Adaptation) -> str:
    """For the terminal, with the failure first."""
    lines = []
    if result.problems:
        lines += ["Failed:", *(f"  {problem}" for problem in result.problems)]
    for kind in result.types:
        parts = ", ".join(f"{count} × {name}" for name, count in kind.parts.items())
        lines.append(f"{kind.name}{' (taught)' * kind.taught}: {kind.bogies} bogies with {parts}")
    for run in result.examinations:
        lines.append(f"{run.source}: {len(run.bogies)} bogies, {len(run.findings)} findings")
    lines += [f"Check the outlines in {result.picture.absolute()}"] if result.picture else []
    return "\n".join(lines + ([str(result.out.absolute())] if result.out else []))
