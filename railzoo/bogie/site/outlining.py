"""Outline the parts of a type's mean bogie, from the teacher's mean chances and its axles."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from railzoo.bogie.site.axles import AXLE_BOX, FRAME, PARTS, SPRINGS, WHEEL
from railzoo.bogie.site.viewpoint import WHEEL_PX
from railzoo.core.detections import Array

BOX_RADIUS = (0.12, 0.27)  # of an axle box, in wheel diameters
MIN_SPRING_CHANCE, MIN_SPRING_SIDE = 0.22, 0.18  # the second in wheel diameters
MIN_FRAME_CHANCE, BEAM_DEPTH = 0.25, 0.36  # the second in wheel diameters
WHEEL_RADII, WHEEL_STRETCHES = np.arange(0.38, 0.72, 0.03), (0.85, 1, 1.2)


def outline(image: Array, chances: Array, axles: Array) -> tuple[Array, list[str]]:
    """For each pixel the number of its part from 1, or 0; and the parts' names.

    `chances` has the image's size. `axles` (n, 2) need be only roughly right.
    """
    guide = cv2.equalizeHist(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    sharp = np.dstack([cv2.ximgproc.guidedFilter(guide, c, 4, 100) for c in cv2.split(chances)])
    boxes = [_axle_box(sharp[..., AXLE_BOX], axle) for axle in axles]
    hubs = np.array([np.argwhere(box).mean(0)[::-1] for box in boxes])
    springs, frame = _springs(sharp, hubs), _frame(sharp, hubs)
    wheels = [_wheel(sharp, hub) for hub in hubs]
    behind_first = [(WHEEL, wheels), (FRAME, [frame]), (SPRINGS, springs), (AXLE_BOX, boxes)]
    return stacked([(PARTS[label - 1], mask) for label, masks in behind_first for mask in masks])


def stacked(parts: Sequence[tuple[str, Array]]) -> tuple[Array, list[str]]:
    """As `outline` gives them, from names and masks. Each covers those before it."""
    owners = np.zeros(parts[0][1].shape, np.uint8)
    for number, (_, mask) in enumerate(parts, 1):
        owners[mask > 0] = number
    shown = np.union1d(0, owners)
    return np.searchsorted(shown, owners).astype(np.uint8), [parts[n - 1][0] for n in shown[1:]]


def _distances(shape: tuple[int, ...], centre: Array) -> Array:
    """In wheel diameters."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.asarray(np.hypot(columns - centre[0], rows - centre[1]) / WHEEL_PX)


def _patches(mask: Array) -> list[Array]:
    """Its smoothed patches, the largest first."""
    smooth = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.5) > 0.5
    count, numbers = cv2.connectedComponents(smooth.astype(np.uint8))
    return sorted((numbers == n for n in range(1, count)), key=lambda patch: -patch.sum())


def _axle_box(chance: Array, axle: Array) -> Array:
    """Around the likeliest place near `axle`. It is drawn however faint, as each axle has one."""
    nearby = cv2.GaussianBlur(chance, (0, 0), 5) * np.exp(-4 * _distances(chance.shape, axle) ** 2)
    _, _, _, (x, y) = cv2.minMaxLoc(nearby)
    away = _distances(chance.shape, np.array([x, y]))
    likely = (chance > 0.55 * chance[y, x]) & (away < BOX_RADIUS[1])
    return _patches(likely | (away < BOX_RADIUS[0]))[0]


def _springs(chances: Array, hubs: Array) -> list[Array]:
    """The teacher takes dark springs for frame, so they need only stand out on this bogie."""
    chance = chances[..., SPRINGS] * _along(chances.shape, hubs, 0.55)
    likely = chance > max(MIN_SPRING_CHANCE, 0.5 * chance.max())
    groups = []
    for patch in _patches(likely):
        if patch.sum() >= (MIN_SPRING_SIDE * WHEEL_PX) ** 2:
            hull = cv2.convexHull(cv2.findNonZero(patch.astype(np.uint8)))
            groups.append(cv2.fillConvexPoly(np.zeros(patch.shape, np.uint8), hull, 1) > 0)
    return groups


def _frame(chances: Array, hubs: Array) -> Array:
    """The largest patch if it joins the axles, and otherwise a beam along the likeliest rows."""
    along = _along(chances.shape, hubs, 0.6)
    chance = _with_mirror_image(chances[..., FRAME] * along, hubs[:, 0].mean())
    least = max(MIN_FRAME_CHANCE, 0.5 * np.percentile(chance, 97))
    for patch in _patches((chance > least) & (chance > 0.8 * chances[..., WHEEL]))[:1]:
        if patch.any(0).sum() > np.ptp(hubs[:, 0]):
            return patch
    depth, hub_row = round(BEAM_DEPTH * WHEEL_PX), int(hubs[:, 1].mean())
    sums = np.convolve(chance[: max(hub_row - depth // 2, depth)].mean(1), np.ones(depth), "valid")
    rows = np.arange(len(chance))[:, None] - sums.argmax()
    return np.asarray((rows >= 0) & (rows < depth) & _along(chances.shape, hubs, 0.4))


def _with_mirror_image(chance: Array, middle: float) -> Array:
    """Where its two ends agree, a frame's lit end vouches for the one in shadow."""
    columns = np.arange(chance.shape[1])
    sums = round(2 * middle) + np.arange(-WHEEL_PX // 2, WHEEL_PX // 2)  # hubs stand out from it
    mirrors = (chance[:, (total - columns).clip(0, columns[-1])] for total in sums)
    mirror = max(mirrors, key=lambda each: (each * chance).sum())
    return np.asarray(np.maximum(chance, np.sqrt((chance * mirror).clip(0))))


def _wheel(chances: Array, hub: Array) -> Array:
    """What shows of the disc that fits best. Seen obliquely, it lies to one side of its hub."""
    chance = chances[..., WHEEL]
    usual = np.percentile(chance[_distances(chance.shape, hub) < 0.6], 85)
    # What is in front of a wheel says nothing against it.
    gains = (chance - 0.6 * usual * chances[..., 0]).astype(np.float32)
    x, y = np.rint(hub).astype(int).tolist()
    near = np.s_[max(y - 8, 0) : y + 9, max(x - WHEEL_PX // 2, 0) : x + WHEEL_PX // 2 + 1]
    fits = []
    for radius, stretch in product(WHEEL_RADII * WHEEL_PX, WHEEL_STRETCHES):
        radii = round(stretch * radius), round(radius)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radii[0] + 1, 2 * radii[1] + 1))
        sums = cv2.filter2D(gains, -1, disc, borderType=cv2.BORDER_CONSTANT)[near]
        _, gain, _, (column, row) = cv2.minMaxLoc(sums)
        fits.append((gain, radii, near[1].start + column, near[0].start + row))
    _, radii, x, y = max(fits)
    inside = cv2.ellipse(np.zeros(chance.shape, np.uint8), (x, y), radii, 0, 0, 360, 1, -1) > 0
    below_hub = np.arange(len(chance))[:, None] > y
    return np.any(_patches(inside & (below_hub | (chance > 0.25 * usual))), 0)


def _along(shape: tuple[int, ...], hubs: Array, beyond: float) -> Array:
    """The columns from that many wheel diameters before the first hub to as many after the last."""
    columns, reach = np.arange(shape[1]), beyond * WHEEL_PX
    return np.asarray((columns > hubs[:, 0].min() - reach) & (columns < hubs[:, 0].max() + reach))
