"""Write frames as a video file."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from railzoo.core.detections import Array
from railzoo.io.files import atomic_write


def write_video(path: Path, frames: Iterable[Array], fps: float, bits_per_pixel: float) -> None:
    """RGB frames of even size as H.264."""
    frames = iter(frames)
    first = next(frames)
    with (
        atomic_write(path) as partial_file,
        av.open(str(partial_file.absolute()), "w") as container,
    ):
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.bit_rate = round(bits_per_pixel * fps * first.size / 3)
        for pixels in chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
