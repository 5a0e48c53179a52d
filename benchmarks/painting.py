"""Seeded damage and blindness, painted on upright grey frames.

Each painter takes a frame, its head's columns and a generator. It returns the painted frame and
the lines that it changed. Sizes are in head widths, so that the painters suit any camera.
"""

import cv2
import numpy as np


def _clouds(rng, shape, grain):
    """Smooth noise with a spread of 1 and features about `grain` pixels large."""
    knots = rng.standard_normal([max(2, round(side / grain)) for side in shape], np.float32)
    clouds = cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return clouds / clouds.std()


def _bytes(pixels):
    return np.clip(np.rint(pixels), 0, 255).astype(np.uint8)


def _fill(frame, head, rng, kinds):
    """What shows in a hole."""
    width, level = head[1] - head[0], np.median(frame[:, head[0] : head[1]])
    kind = rng.choice(kinds)
    if kind == "bed" and frame.shape[1] > 4 * width:
        return np.roll(frame, round(1.8 * width), 1)
    if kind == "shade":
        return _bytes(frame * rng.uniform(0.1, 0.3))
    if kind == "rough":
        rubble = _clouds(rng, frame.shape, width * rng.uniform(0.02, 0.06))
        return _bytes(level * rng.uniform(0.25, 0.5) * (1 + 0.5 * rubble))
    if kind == "pitted":
        pits = _clouds(rng, frame.shape, width * rng.uniform(0.03, 0.06))
        return _bytes(frame * np.exp(np.clip(0.9 * pits, -1.2, 0.9) - rng.uniform(0.4, 0.8)))
    if kind == "grey":
        grit = _clouds(rng, frame.shape, width * rng.uniform(0.01, 0.04))
        return _bytes(level * rng.uniform(0.3, 0.6) * (1 + rng.uniform(0.03, 0.2) * grit))
    if kind == "bright":
        return _bytes(2.2 * level * (1 + 0.15 * _clouds(rng, frame.shape, width / 30)))
    return np.full_like(frame, level * rng.uniform(0, 0.25))


def _through(frame, hole, fill):
    rows = np.flatnonzero(hole.any(1))
    return np.where(hole > 0, fill, frame), (int(rows[0]), int(rows[-1]) + 1)


def _polygon(frame, one_side, other_side):
    return cv2.fillPoly(np.zeros_like(frame), [np.int32(np.r_[one_side, other_side[::-1]])], 1)


def _can_shine(frame, head):
    """Whether fresh metal would be brighter than this head, and not clipped."""
    return bool(np.median(frame[:, head[0] : head[1]]) < 115)


def broken(frame, head, rng, opening=(0.035, 0.3), middle=None, square=False):
    """A jagged or slanting break right across the head."""
    width = head[1] - head[0]
    lines = width * np.exp(rng.uniform(*np.log(opening)))
    middle = middle or rng.uniform(0.15, 0.85) * len(frame)
    x = np.linspace(head[0] - 0.3 * width, head[1] + 0.3 * width, rng.integers(10, 24))
    slant = rng.choice([0, rng.uniform(0.12, 0.4), rng.uniform(0.4, 1)]) * rng.choice([-1, 1])
    jag = width * (rng.uniform(0, 0.05) if slant else rng.uniform(0.025, 0.06))
    slant, jag = (0, 0) if square else (slant, jag)
    across = np.abs(x - x.mean()) - width / 4 if rng.random() < 0.15 else x - x.mean()  # a V
    y = middle - lines / 2 + slant * across + rng.normal(0, jag, len(x))
    hole = _polygon(frame, np.c_[x, y], np.c_[x, y + lines])
    can_shine = lines < width / 3 and _can_shine(frame, head)
    kinds = ["bed", "bed", "flat", "shade", "rough", "grey"] + ["bright"] * int(can_shine)
    return _through(frame, hole, _fill(frame, head, rng, kinds))


def displaced(frame, head, rng):
    """A narrow, square break, beyond which the rail has moved to one side."""
    painted, (top, bottom) = broken(frame, head, rng, (0.035, 0.15), square=True)
    step = round((head[1] - head[0]) * rng.uniform(0.2, 0.45) * rng.choice([-1, 1]))
    painted[bottom:] = np.roll(painted[bottom:], step, 1)
    return painted, (top, bottom)


def missing(frame, head, rng):
    """A length of head is gone, up to more than half of the frame. One in five is cut square."""
    most = 0.6 * len(frame) / (head[1] - head[0])
    return broken(
        frame, head, rng, (0.3, most), rng.uniform(0.3, 0.7) * len(frame), rng.random() < 0.2
    )


def _stretch(frame, rng, least):
    """From `least` lines to the whole frame, which one in five is."""
    if rng.random() < 0.2 or least >= len(frame):
        return 0, len(frame)
    lines = round(np.exp(rng.uniform(np.log(least), np.log(len(frame)))))
    top = int(rng.integers(len(frame) - lines + 1))
    return top, top + lines


def split(frame, head, rng):
    """A crack that wanders along the head."""
    width = head[1] - head[0]
    y = np.arange(*_stretch(frame, rng, 1.3 * width), 0.15 * width)
    ends = np.mean(head) + width * rng.uniform(-0.22, 0.22, 2)
    x = np.linspace(*ends, len(y)) + rng.normal(0, width * rng.uniform(0.003, 0.02), len(y))
    half = width * rng.uniform(0.012, 0.04)
    hole = _polygon(frame, np.c_[x - half, y], np.c_[x + half, y])
    return _through(frame, hole, _fill(frame, head, rng, ["bed", "flat", "shade", "grey"]))


def spall(frame, head, rng):
    """A long, ragged hollow, in the middle of the head or out of one side."""
    width = head[1] - head[0]
    y = np.arange(*_stretch(frame, rng, 1.3 * width), 0.08 * width)
    x = np.mean(head) + width * rng.uniform(-0.3, 0.3)
    half = width * rng.uniform(0.08, 0.25) * np.sin(np.linspace(0.4, np.pi - 0.4, len(y))) ** 0.5
    left, right = (x + side * half * rng.uniform(0.75, 1.25, len(y)) for side in (-1, 1))
    hole = _polygon(frame, np.c_[left, y], np.c_[right, y])
    kinds = ["rough", "pitted", "flat", "shade", "grey"] + ["bright"] * _can_shine(frame, head)
    return _through(frame, hole, _fill(frame, head, rng, kinds))


DAMAGE = {
    "break": broken,
    "displaced ends": displaced,
    "missing head": missing,
    "split": split,
    "long spall": spall,
}


def _lamp_out(frame, head, rng):
    noise = rng.standard_normal(frame.shape, np.float32) * rng.uniform(0.5, 2)
    return rng.uniform(4, 16) + noise + frame * rng.choice([0, 0.03])


def _over_head(frame, head, rng, cover):
    reach = round((head[1] - head[0]) * rng.uniform(0.1, 0.4))
    columns = slice(max(0, head[0] - reach), head[1] + reach)
    covered = frame.astype(np.float32)
    covered[:, columns] = cover(covered[:, columns].shape)
    return covered


def _glare(frame, head, rng):
    return _over_head(frame, head, rng, lambda _: rng.choice([235, 240, 255]))


def _snow(frame, head, rng):
    grain, level = (head[1] - head[0]) * rng.uniform(0.02, 0.1), rng.uniform(180, 225)
    return _over_head(
        frame, head, rng, lambda s: level + rng.uniform(2, 9) * _clouds(rng, s, grain)
    )


def _stalled(frame, head, rng):
    noise = rng.standard_normal(frame.shape, np.float32) * rng.choice([0, 0, 1])
    return frame[rng.integers(len(frame))] + noise


def _smear(frame, head, rng):
    return cv2.blur(frame, (1, round((head[1] - head[0]) * rng.uniform(0.2, 0.5))))


def _defocus(frame, head, rng):
    side = round((head[1] - head[0]) * rng.uniform(0.1, 0.25))
    return cv2.blur(cv2.blur(frame, (side, side)), (side, side))


def _noise(frame, head, rng):
    return rng.uniform(40, 140) + rng.standard_normal(frame.shape, np.float32) * rng.uniform(8, 50)


def _blinding(spoil, least):
    def paint(frame, head, rng):
        top, bottom = _stretch(frame, rng, least * (head[1] - head[0]))
        painted = frame.copy()
        painted[top:bottom] = _bytes(spoil(frame, head, rng)[top:bottom])
        return painted, (top, bottom)

    return paint


BLINDNESS = {
    "lamp out": _blinding(_lamp_out, 0.3),
    "glare": _blinding(_glare, 0.3),
    "padding": _blinding(lambda frame, _, rng: np.full_like(frame, rng.integers(256)), 0.3),
    "rows lost": _blinding(lambda frame, *_: np.zeros_like(frame), 0.06),
    "line repeated": _blinding(_stalled, 0.5),
    "snow": _blinding(_snow, 0.5),
    "smear": _blinding(_smear, 0.8),
    "defocus": _blinding(_defocus, 0.8),
    "haze": _blinding(lambda f, _, rng: f * rng.uniform(0.15, 0.35) + rng.uniform(50, 130), 0.8),
    "noise": _blinding(_noise, 0.3),
}
