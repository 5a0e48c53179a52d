"""Where each of a type's bogies departs from the others. A fault there must not be learnt."""

from collections.abc import Sequence

import cv2
import numpy as np

from railzoo.bogie.site.registering import cut, edges
from railzoo.bogie.site.viewpoint import WHEEL_PX
from railzoo.core.detections import Array

# To compare small parts; and every place, which on fewer would take each fitting for a fault.
MIN_BOGIES, MIN_FOR_PLACES, MAX_PEERS = 3, 6, 20
VOUCHING = 5  # a place is usual if it is so on more than one in that many other bogies
ODD_FROM, ODD_TO = 2.2, 1.4  # times the usual difference: for a patch to be odd, and its extent
UNLIKE = 0.7  # of a small part's usual correlation with its type's
SLACK_PX, MARGIN_PX = 6, 11
SHIFTS = ((0, 0), (0, 1), (0, -1), (0, 2), (0, -2), (1, 0), (-1, 0))  # at half size


def odd_places(images: Sequence[Array], owners: Array) -> list[Array]:
    """A mask for each bogie's picture. All are laid over one template, whose parts are `owners`."""
    if len(images) < MIN_BOGIES:
        return [np.zeros(owners.shape, bool) for _ in images]
    masks = _unlike_parts(images, owners)
    if len(images) >= MIN_FOR_PLACES:
        masks |= np.array([_odd_patches(each, owners) for each in _differences(images)])
    margin = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (MARGIN_PX,) * 2)
    return [cv2.dilate(mask.view(np.uint8), margin) > 0 for mask in masks]


def _odd_patches(differences: Array, owners: Array) -> Array:
    """What lies mainly above the parts is the vehicle's own, such as a door's spring."""
    ratios, widths = cv2.resize(differences, owners.shape[::-1]), np.count_nonzero(owners, 1)
    top = np.flatnonzero(widths > widths.max() / 2)[0]
    _, patches, _, middles = cv2.connectedComponentsWithStats((ratios > ODD_TO).view(np.uint8))
    odd = [n for n in np.unique(patches[ratios > ODD_FROM]) if middles[n, 1] > top]
    return np.isin(patches, odd)


def _differences(images: Sequence[Array]) -> Array:
    """(bogies, rows, columns) at half size: from the likest others, against what is usual there."""
    logs = np.log([cv2.pyrDown(image) + np.float32(20) for image in images])
    usual = np.median(logs, 0)
    features, differences = [_features(own, usual) for own in logs], []
    for number, own in enumerate(features):
        peers = sorted(range(len(features)), key=lambda n: abs(n - number))[1 : 1 + MAX_PEERS]
        apart = np.sort([_apart(own, features[n]) for n in peers], 0)
        differences.append(apart[len(peers) // VOUCHING])
    usual = np.median(differences, 0)
    return np.asarray(differences / (usual + np.median(usual) + np.float32(1e-3)))


def _features(logs: Array, usual: Array) -> Array:
    """Brightness, colour and slopes, less the light and dirt that cover much of the bogie."""
    departure = (128 + 64 * (logs - usual)).clip(0, 255).astype(np.uint8)
    even = logs - (cv2.medianBlur(departure, 35) - np.float32(128)) / 64
    grey = even.mean(2)
    slopes = [cv2.Sobel(grey, -1, n, 1 - n, scale=3 / 8) for n in (0, 1)]
    return np.dstack([grey, 2.5 * (even[..., ::2] - grey[..., None]), *slopes])


def _apart(ours: Array, theirs: Array) -> Array:
    changes = (ours - np.roll(theirs, shift, (0, 1)) for shift in SHIFTS)
    squares = np.dstack([np.einsum("ijk,ijk->ij", change, change) for change in changes])
    return np.asarray(cv2.GaussianBlur(squares, (0, 0), 2.5).min(2))


def _unlike_parts(images: Sequence[Array], owners: Array) -> Array:
    """Masks of the small parts that lack their usual edges, as one that is gone does."""
    details, masks = (
        [edges(image) for image in images],
        np.zeros((len(images), *owners.shape), bool),
    )
    usual = np.median(details, 0)
    for number in range(1, 1 + owners.max()):
        x, y, width, height = cv2.boundingRect((own := owners == number).view(np.uint8))
        if 0 < max(width, height) < WHEEL_PX:
            window = x - SLACK_PX, y - SLACK_PX, width + 2 * SLACK_PX, height + 2 * SLACK_PX
            part = cut(usual * own, x, y, width, height)
            likeness = np.array(
                [
                    cv2.matchTemplate(cut(each, *window), part, cv2.TM_CCORR).max()
                    for each in details
                ]
            )
            masks[likeness < UNLIKE * np.median(likeness)] |= own
    return masks
