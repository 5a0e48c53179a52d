"""What the checks call their findings, and the few figures that compare a frame with its run."""

from msgspec import Struct

BREAK, HEAD_DAMAGE = DAMAGE_CLASSES = "break", "head damage"
SCORES = {BREAK: 1.0, HEAD_DAMAGE: 0.9}  # the checks give no probability, but a finding needs one
SOUND = 64  # in a map of shade, the grey of a pixel that is as bright as its column usually is
# A frame's first or last lines, as a map of shade: its columns, and its lines for a head's width.
END_COLUMNS, END_UNIT = 64, 84


class Appearance(Struct, array_like=True):
    """How one rail looks in the better parts of one frame.

    Attributes:
        level: The head's mean grey.
        contrast: How far that is above the darkest grey in view.
        detail: The head's fine texture along the rail, as a share of `level`.
        view_detail: The same with the head's margins.
        grain: How much the head's profile varies, as a share of `level`.
        unit_px: A head's usual width, in lines of the frame.
        first, last: The lines at each end, if damage that reaches it may go on in the next frame.
    """

    level: float
    contrast: float
    detail: float
    view_detail: float
    grain: float
    unit_px: float
    first: bytes = b""
    last: bytes = b""
