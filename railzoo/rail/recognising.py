"""Tell frames of a rail from other images, for a user who gave them to another job."""

from pathlib import Path

from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader
from railzoo.rail.localisation import find_rails


def shows_a_rail(path: Path) -> bool:
    """Whether the image has an upright rail. A sideways one could be the track below a train."""
    try:
        image = ImageReader(path)
        return not find_rails(image.grey(), image.size)[0].sideways
    except NotInspectable:
        return False
