"""What a frame shows without a network: whether the head can be seen, and whether it is whole."""

from railzoo.rail.quality.appearance import BREAK, DAMAGE_CLASSES, HEAD_DAMAGE, Appearance
from railzoo.rail.quality.visibility import Stretch, require_exposed

__all__ = ["BREAK", "DAMAGE_CLASSES", "HEAD_DAMAGE", "Appearance", "Stretch", "require_exposed"]
