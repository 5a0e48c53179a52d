"""The few figures by which a frame is compared with the others of its run."""

from msgspec import Struct

BREAK, HEAD_DAMAGE = DAMAGE_CLASSES = "break", "head damage"


class Appearance(Struct, array_like=True):
    """How one rail looks in one frame."""

    checksum: int  # of its pixels
