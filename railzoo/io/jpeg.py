"""Decode JPEG files strictly, but for the harmless flaws that some cameras write in every frame."""

import re
from typing import Any

import simplejpeg

from railzoo.core.detections import Array

START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
MAX_ODD_PADDING = 8  # bytes after the pixels that may hold anything
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # of those that start a segment or end the file
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0x(d[0-79]|c4|da)")


def decode_jpeg(encoded: bytes, colorspace: str, **scaling: Any) -> Array:
    """Pixels (height, width, channels). Raises `ValueError` for a truncated or corrupt file."""
    try:
        return simplejpeg.decode_jpeg(encoded, colorspace, **scaling)
    except ValueError:
        encoded = _tidied(encoded)  # the decoder names only a file's first flaw
    try:
        return simplejpeg.decode_jpeg(encoded, colorspace, **scaling)
    except ValueError as error:
        if not _is_only_padded(encoded, str(error)):
            raise
    return simplejpeg.decode_jpeg(encoded, colorspace, strict=False, **scaling)


def _tidied(encoded: bytes) -> bytes:
    """The same file with no bytes between the segments of its header, and JFIF revision 1.1."""
    segments, at = [encoded[:2]], 2
    while (marker := _MARKER.search(encoded, at)) and marker[0] != START_OF_SCAN:
        at = marker.end() + int.from_bytes(encoded[marker.end() : marker.end() + 2])
        segment = encoded[marker.start() : at]
        if segment[4:9] == b"JFIF\0":
            segment = segment[:9] + b"\1\1" + segment[11:]
        segments.append(segment)
    return b"".join(segments) + (encoded[marker.start() :] if marker else b"")


def _is_only_padded(encoded: bytes, complaint: str) -> bool:
    """Corrupt pixels can leave bytes over too, but those are many and varied."""
    end = encoded.rfind(END_OF_IMAGE)
    if not (padding := _PADDING.search(complaint)) or end < encoded.rfind(START_OF_SCAN):
        return False
    count = int(padding[1])
    filler = padding[2] == "d9" and len(set(encoded[end - count : end])) == 1
    return count <= MAX_ODD_PADDING or filler
