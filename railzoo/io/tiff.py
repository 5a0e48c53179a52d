"""Decode TIFF files of any depth, layout and photometry."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from railzoo.core.detections import Array
from railzoo.core.errors import InputError

THUMBNAIL_SHARE = 0.25  # of the largest page's pixels, at most
MAX_PAGES = 16  # that are looked at
GREY_OR_RGB = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE
MAX_SAMPLES = 4  # of a pixel

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it remarks on cameras' own tags


@contextmanager
def open_tiff(source: IO[bytes]) -> Iterator["Tiff"]:
    try:
        with TiffFile(source) as file:
            yield Tiff(file)
    except InputError:
        raise
    except Exception as error:  # a damaged tag can make tifffile or a codec raise anything
        raise InputError(f"the file is cut short or damaged ({error})") from error


class Tiff:
    """The one image in a TIFF file, whose other pages may only be thumbnails or masks.

    `size` is its width and height as stored, and `orientation` is as in EXIF.
    """

    def __init__(self, file: TiffFile) -> None:
        self._file = file
        self._page = self._main_page()
        self.size = int(self._page.imagewidth), int(self._page.imagelength)
        self.orientation = int(self._page.tags.valueof("Orientation", 1))
        self.inverted = self._page.photometric == PHOTOMETRIC.MINISWHITE

    def _main_page(self) -> Any:
        pages: list[Any] = list(islice(self._file.pages, MAX_PAGES))
        if not pages:
            raise InputError("the file is cut short or damaged")
        main, *others = sorted(pages, key=lambda page: -_area(page))
        extra = [p for p in others if _area(p) > THUMBNAIL_SHARE * _area(main)]
        if any(not (p.keyframe.is_reduced or p.keyframe.is_mask) for p in extra):
            raise InputError("a TIFF with several pages; save one frame in each file")
        return main

    def pixels(self) -> Array:
        """(height, width, 1 or 3), as stored but for a palette and for depths below 8 bits."""
        page = self._page
        known = page.photometric in GREY_OR_RGB or page.compression == COMPRESSION.JPEG
        if not known or page.samplesperpixel > MAX_SAMPLES or page.imagedepth > 1:
            raise InputError("a TIFF that is neither grey nor RGB; save it as one of those")
        if max(np.add(page.dataoffsets, page.databytecounts)) > self._file.filehandle.size:
            raise InputError("the file is cut short or damaged")
        # The shape is (separate samples, depth, height, width, contiguous samples).
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        pixels = np.concatenate(list(planes), axis=2)
        if page.photometric == PHOTOMETRIC.PALETTE:
            return np.asarray(page.colormap.T[pixels[..., 0].astype(int)] >> 8, np.uint8)
        if page.bitspersample in range(1, 8):
            pixels = pixels.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
        return pixels[..., : 3 if pixels.shape[2] >= 3 else 1]


def _area(page: Any) -> int:
    return int(page.keyframe.imagewidth * page.keyframe.imagelength)
