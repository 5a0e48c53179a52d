"""Fit a head's edges along its length, and sharpen them on the frame's own pixels."""

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.geometry import Rail

BLOCKS, ROWS_PER_BLOCK = 16, 8
HEAD_COLUMNS, REACH = 48, 8  # the head's width as it is compared, and how far an edge may move
STRAIGHT_ENOUGH = 0.04  # of a head's width: edges that stray less are taken to be straight
MAX_TAPER = 1.2
STRAY = 0.08  # of a head's width: a row that lies this far off the fit counts for half


def fit_rail(t: Array, centres: Array, widths: Array) -> Rail:
    """Smooth edges through measurements at `t`. Rows with a stone or a spall count for less."""
    usual, weights = float(np.median(widths)), np.ones(len(t))
    powers = np.vander(t, 3, increasing=True)
    for _ in range(3):  # weighted least squares; `polyfit` takes five times as long
        weighted = powers.T * weights**2
        gram = weighted @ powers
        middle = np.linalg.solve(gram, weighted @ centres)
        width = np.linalg.solve(gram[:2, :2], weighted[:2] @ widths)
        misses = np.hypot(centres - powers @ middle, (widths - powers[:, :2] @ width) / 2)
        weights = 1 / (1 + (misses / (STRAY * usual)) ** 2)
    centre, slant, bend = middle.tolist()
    half, taper = float(width[0]) / 2, float(np.clip(width[1] / usual, -MAX_TAPER, MAX_TAPER))
    if abs(slant) / 2 + abs(bend) / 8 + abs(taper) * half / 2 < 2 * STRAIGHT_ENOUGH * half:
        centre, slant, bend, taper = centre + bend / 12, 0.0, 0.0, 0.0
    return Rail(centre - half, centre + half, False, slant, bend, taper)


def sharpened(rail: Rail, grey: Array) -> Rail:
    """`rail`, moved so that each of its edges looks the same all along the upright `grey`."""
    slopes = np.diff(np.sqrt(_blocks(rail, grey)), axis=1)
    # Each side's window reaches a quarter of a head inwards and outwards from its edge.
    side = HEAD_COLUMNS // 2 + 2 * REACH
    left, right = (_shifts(half) / HEAD_COLUMNS for half in (slopes[:, :side], slopes[:, -side:]))
    t = (np.arange(BLOCKS) + 0.5) / BLOCKS - 0.5
    widths = rail.width_at(t)
    return fit_rail(t, rail.centre_at(t) + widths * (left + right) / 2, widths * (1 + right - left))


def _blocks(rail: Rail, grey: Array) -> Array:
    """The mean profile across the head in each block of rows."""
    rows = BLOCKS * ROWS_PER_BLOCK
    columns = min(grey.shape[1], round(HEAD_COLUMNS / rail.width))
    small = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
    t = (np.arange(rows)[:, None] + 0.5) / rows - 0.5
    reach = 3 * HEAD_COLUMNS // 4 + REACH
    across = np.arange(-reach, reach + 1) / HEAD_COLUMNS
    x = (rail.centre_at(t) + rail.width_at(t) * across) * columns - 0.5
    y = np.broadcast_to(np.arange(rows, dtype=np.float32)[:, None], x.shape).copy()
    lines = cv2.remap(small, x.astype(np.float32), y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return np.asarray(lines.reshape(BLOCKS, ROWS_PER_BLOCK, -1).mean(1))


def _shifts(slopes: Array) -> Array:
    """By how many columns each row of `slopes` lies to the right of the usual one."""
    windows = np.lib.stride_tricks.sliding_window_view(slopes, slopes.shape[1] - 2 * REACH, axis=1)
    moves = np.arange(-REACH, REACH + 1)
    best = np.full(len(slopes), REACH)
    for _ in range(2):
        usual = np.median(windows[np.arange(len(slopes)), best], axis=0)
        best = (windows @ usual * (1 - 0.3 * (moves / REACH) ** 2)).argmax(1)
    return np.asarray(moves[best] - np.median(moves[best]))
