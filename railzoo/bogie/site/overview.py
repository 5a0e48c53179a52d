"""One picture of what adapting settled on: the types, their parts, and each bogie on the train."""

from collections.abc import Sequence
from textwrap import wrap

import cv2
import numpy as np

from railzoo.bogie.site.registering import cut
from railzoo.bogie.site.site import Site
from railzoo.core.detections import Array

WIDTH, LINE_PX, TRAIN_ZOOM = 1500, 30, 0.4
INK, RED, GREEN = (30, 30, 30), (200, 20, 20), (0, 230, 90)
COLOURS = [(255, 70, 70), (0, 220, 110), (255, 215, 0), (60, 150, 255), (255, 90, 255)]
COLOURS += [(0, 220, 220), (255, 150, 40), (170, 130, 255)]


def overview(site: Site, problems: Sequence[str]) -> Array:
    """An RGB picture."""
    camera = site.camera
    side = ", on its side" * camera.on_its_side
    rows = [_text(line, RED) for problem in problems for line in wrap(f"Failed: {problem}", 130)]
    rows.append(_text(f"Camera: about {camera.oblique_degrees:.0f} degrees from square{side}"))
    for name, kind in zip(site.names, site.types, strict=True):
        template, image = kind.template, _brighter(kind.template.image)
        outlined = image.copy()
        for number, part in enumerate(template.names, 1):
            mask, colour = template.owners == number, _colour(site.classes, part)
            outlined[mask] = 0.7 * outlined[mask] + 0.3 * np.array(colour)
            rims, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
            cv2.drawContours(outlined, rims, -1, colour, 1)
        origin = "as you outlined it" if kind.taught else "their mean, and its parts"
        rows += [
            _text(f"{name}: {len(kind.members)} bogies; {origin}"),
            np.hstack([image, outlined]),
        ]
    rows += [
        _legend(site.classes),
        _text("The train, straightened. Red places are not learnt from."),
    ]
    train = cv2.resize(
        _marked(site), None, fx=TRAIN_ZOOM, fy=TRAIN_ZOOM, interpolation=cv2.INTER_AREA
    )
    rows += [train[:, start : start + WIDTH] for start in range(0, train.shape[1], WIDTH)]
    return np.vstack([255 - cut(255 - row, 0, 0, WIDTH, len(row) + 4) for row in rows])


def _marked(site: Site) -> Array:
    image = _brighter(site.panorama)
    for name, kind in zip(site.names, site.types, strict=True):
        height, width = kind.template.owners.shape
        for member in kind.members:
            at = member.at
            odd = (member.odd[:, ::-1] if at.flipped else member.odd).astype(np.uint8)
            rims, _ = cv2.findContours(odd, 0, cv2.CHAIN_APPROX_SIMPLE, offset=(at.left, at.top))
            cv2.drawContours(image, rims, -1, RED, 4)
            cv2.rectangle(image, (at.left, at.top, width, height), GREEN, 4)
            cv2.putText(image, name, (at.left + 8, at.top + 36), 0, 1.3, GREEN, 3, cv2.LINE_AA)
    for column in site.stray_axles:
        cv2.line(image, (column, 0), (column, len(image)), RED, 6)
    return image


def _brighter(image: Array) -> Array:
    return cv2.LUT(image, (255 * (np.arange(256) / 255) ** 0.65).astype(np.uint8))


def _colour(classes: Sequence[str], name: str) -> tuple[int, int, int]:
    """Each further round of the colours is darker, since the legend alone names the parts."""
    rounds, number = divmod(classes.index(name), len(COLOURS))
    red, green, blue = (round(level * 0.6**rounds) for level in COLOURS[number])
    return red, green, blue


def _text(text: str, colour: tuple[int, int, int] = INK) -> Array:
    line = np.full((LINE_PX, WIDTH, 3), 255, np.uint8)
    return cv2.putText(line, text, (6, 22), 0, 0.65, colour, 1, cv2.LINE_AA)


def _legend(classes: Sequence[str]) -> Array:
    lines, column = [_text("")], 6
    for name in classes:
        width = 50 + cv2.getTextSize(name, 0, 0.65, 1)[0][0]
        if column + width > WIDTH:
            lines, column = [*lines, _text("")], 6
        cv2.rectangle(lines[-1], (column, 7, 18, 18), _colour(classes, name), -1)
        cv2.putText(lines[-1], name, (column + 24, 22), 0, 0.65, INK, 1, cv2.LINE_AA)
        column += width
    return np.vstack(lines)
