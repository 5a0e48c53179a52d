"""Seeded splits that keep related pictures together."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from railzoo.annotations.pairing import SPLIT_NAMES
from railzoo.core.boxes import clusters
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet, Sample
from railzoo.io.files import frame_number, stamp_of

HELD_OUT_SHARE = 0.15
BLOCK_SHARE = 0.05  # of the pictures: how many neighbours stay together when no groups are known
ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.\w+\.\w+$")
MAX_COPIES = 50  # as Roboflow makes; more that share a name were uploaded under one


def _search(pattern: str, sample: Sample, flag: str) -> re.Match[str] | None:
    try:
        return re.search(pattern, sample.image.name)
    except re.error as error:
        raise InputError(f"{flag} {pattern!r} is no regular expression: {error}.") from error


def group_of(sample: Sample, pattern: str) -> str:
    """The first bracketed part of `pattern`, or else all of it, in the picture's name."""
    if not (match := _search(pattern, sample, "--data.group")):
        raise InputError(f"{sample.image}: its name does not match --data.group {pattern!r}.")
    return match.group(min(1, len(match.groups())))


def follows(samples: Sequence[Sample]) -> list[bool]:
    """Whether each picture is the next labelled frame of the same video, with no long gap."""
    gaps = np.diff([frame_number(sample.image.name) for sample in samples])
    together = [a.image.parent == b.image.parent and a.size == b.size for a, b in pairwise(samples)]
    onwards = np.array(together, bool) & (gaps > 0)
    usual = np.median(gaps[onwards]) if onwards.any() else 0
    return [False, *(onwards & (gaps <= 2.5 * usual)).tolist()]


def _bogie_numbers(samples: list[Sample]) -> list[int]:
    """The bogie nearest the middle moves one way, until the next takes its place."""
    places = []
    for sample in samples:
        middles = [sample.target.xyxy[own, ::2].mean() for own in clusters(sample.target)]
        places.append(min(middles, key=lambda x: abs(x - sample.size[0] / 2), default=np.nan))
    steps, joined = np.diff(places), np.array(follows(samples)[1:], bool)
    forwards = 1 if np.nansum(np.sign(steps[joined])) >= 0 else -1
    back = steps * forwards < -0.05 * samples[0].size[0]
    return np.cumsum(np.r_[0, back | ~joined]).tolist()


def complete_splits(
    labelled: LabelledSet, seed: int = 0, group: str | None = None, by_bogie: bool = False
) -> LabelledSet:
    """Give every picture a split. Given splits are kept; a missing `val` is taken from `train`."""
    given = {sample.split for sample in labelled.samples} - {None}
    samples = [replace(sample, split=sample.split or "train") for sample in labelled.samples]
    samples = _without_leaks(samples, labelled)
    pool = [index for index, sample in enumerate(samples) if sample.split == "train"]
    if "val" in given or not pool:
        return replace(labelled, samples=samples)
    groups = [
        [pool[i] for i in members]
        for members in related_groups([samples[i] for i in pool], group, by_bogie)
    ]
    groups = [groups[i] for i in np.random.default_rng(seed).permutation(len(groups))]
    wanted = HELD_OUT_SHARE * len(pool)

    sizes, left = np.array(list(map(len, groups))), np.ones(len(groups), bool)
    boxed = np.array([any(len(samples[index].target) for index in each) for each in groups])
    for split in ["val"] if given else ["val", "test"]:
        taken = 0
        while taken < wanted and left.sum() > 1:
            # Each split starts with a group that has boxes, and training keeps one.
            free = left if (left & boxed).sum() > 1 else left & ~boxed
            if not free.any():
                break
            unfit = 2 * (~boxed & (not taken)) + (sizes > 2 * wanted - taken)
            chosen = int(np.where(free, unfit, 4).argmin())
            left[chosen], taken = False, taken + sizes[chosen]
            for index in groups[chosen]:
                samples[index] = replace(samples[index], split=split)
    return replace(labelled, samples=samples)


def leave_out(labelled: LabelledSet, pattern: str) -> LabelledSet:
    """Validate on the train and val pictures whose names match, and train on the others."""
    samples = [
        replace(s, split="val" if _search(pattern, s, "--data.validate_on") else "train")
        if s.split != "test"
        else s
        for s in labelled.samples
    ]
    return replace(labelled, samples=samples)


def source_folder(sample: Sample) -> str:
    """Its folder without the names of splits, so that a run in two splits is one run."""
    parts = sample.image.parent.parts
    return "/".join(part for part in parts if part.casefold() not in SPLIT_NAMES)


def related_groups(
    samples: list[Sample], pattern: str | None, by_bogie: bool, folders: int = 5
) -> list[list[int]]:
    """Indices of images that stay together. Copies join their original.

    By `pattern`, else by folder if there are at least `folders`, else by bogie or in blocks.
    """
    if pattern:
        keys = [group_of(sample, pattern) for sample in samples]
    elif len(set(map(source_folder, samples))) >= folders:
        keys = list(map(source_folder, samples))
    elif by_bogie:
        keys = list(map(str, _bogie_numbers(samples)))
    else:
        block = max(1, round(BLOCK_SHARE * len(samples)))
        keys = [str(index // block) for index in range(len(samples))]
    first: dict[str, int] = {}
    augmented = [(n, first.setdefault(name, n)) for n, name in _sources(samples).items()]
    for copy, original in [*augmented, *copies(samples)]:
        keys[copy] = keys[original]
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return list(groups.values())


def _sources(samples: Sequence[Sample]) -> dict[int, str]:
    """By index, the image that each of Roboflow's augmented copies was made from."""
    matches = {n: ROBOFLOW_COPY.match(sample.image.name) for n, sample in enumerate(samples)}
    sources = {n: match[1] for n, match in matches.items() if match}
    counts = Counter(sources.values())
    return {n: name for n, name in sources.items() if counts[name] <= MAX_COPIES}


def _without_leaks(samples: list[Sample], labelled: LabelledSet) -> list[Sample]:
    """Leave out the training copies of an image that is held out, and note them in `labelled`."""
    sources = _sources(samples)
    held_out = {name for n, name in sources.items() if samples[n].split != "train"}
    leaks = {n for n, name in sources.items() if name in held_out and samples[n].split == "train"}
    for index in sorted(leaks):
        labelled.note("training copies of pictures in val or test, left out", samples[index].image)
    return [sample for index, sample in enumerate(samples) if index not in leaks]


def copies(samples: Sequence[Sample]) -> Iterator[tuple[int, int]]:
    """The index of each picture whose file equals an earlier one's, and of that one."""
    same_size, stamps = defaultdict(list), [stamp_of(sample.image) for sample in samples]
    for index, (size, _) in enumerate(stamps):
        same_size[size].append(index)
    first: dict[bytes, int] = {}
    for index in (i for indices in same_size.values() if len(indices) > 1 for i in indices):
        digest = _digest(samples[index].image, stamps[index])
        if first.setdefault(digest, index) != index:
            yield index, first[digest]


@lru_cache(1 << 16)
def _digest(file: Path, stamp: tuple[int, int]) -> bytes:
    """Uncompressed frames all have one size, so each is read; `stamp` keeps that to once."""
    return hashlib.sha256(file.read_bytes()).digest()
