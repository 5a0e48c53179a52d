"""Any picture as upright 8-bit grey or RGB, decoded no larger than it is needed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from railzoo.core.detections import Array
from railzoo.core.errors import InputError, NotInspectable
from railzoo.io.files import read_bytes, write_bytes
from railzoo.io.jpeg import decode_jpeg

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
# Pictures too, so a run must try them and say if it cannot read them.
RARE_SUFFIXES = {".jfif", ".jp2", ".jxl", ".gif", ".heic", ".heif", ".avif", ".dng", ".raw"}
MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 512 << 20
BLACK, WHITE = 3, 250  # grey levels at which a pixel shows nothing
TIFF_STARTS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
DECODING_ERRORS = OSError, ValueError, SyntaxError, cv2.error, Image.DecompressionBombError

ImageSource = str | Path | Image.Image | Array


class _Header(NamedTuple):
    format: str
    size: tuple[int, int]  # upright
    orientation: int  # as in EXIF


class ImageReader:
    """A file, PIL image or array (grey or RGB). `size` is its upright width and height."""

    def __init__(self, source: ImageSource) -> None:
        self._encoded = b""
        self._pixels: Array | None = None  # grey
        self._scalable, self._source = False, source
        with decoding():
            if isinstance(source, str | Path):
                self._encoded = read_bytes(Path(source), MAX_IMAGE_BYTES)
                self._header = _read_header(io.BytesIO(self._encoded))
                self.size = self._header.size
                self._scalable = self._header.format == "JPEG" and self._header.orientation == 1
            else:
                self._pixels = _eight_bits(_as_array(source))
                self.size = self._pixels.shape[1], self._pixels.shape[0]

    @property
    def jpeg(self) -> bytes | None:
        """The file itself, if it is a JPEG that is stored upright."""
        return self._encoded if self._scalable else None

    def grey(self, shrink: int = 1) -> Array:
        """The pixels at 1/`shrink` (1, 2, 4 or 8) of each side, rounded up."""
        width, height = (-(-side // shrink) for side in self.size)
        with decoding():
            if self._scalable:
                decoded = decode_jpeg(
                    self._encoded, "GRAY", min_width=width, min_height=height, min_factor=shrink
                )
                if decoded.shape[:2] == (height, width):
                    return decoded[..., 0]
            if self._pixels is None:
                self._pixels = _decode(self._encoded, self._header)
        if shrink == 1:
            return self._pixels
        below, right = height * shrink - self.size[1], width * shrink - self.size[0]
        padded = cv2.copyMakeBorder(self._pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
        return cv2.resize(padded, (width, height), interpolation=cv2.INTER_AREA)

    def rgb(self) -> Array:
        """The pixels (height, width, 3) at full size."""
        with decoding():
            if isinstance(self._source, str | Path):
                return _decode(self._encoded, self._header, colour=True)
            return _eight_bits(_as_array(self._source), colour=True)


def scaled(rgb: Array, width: int, colour: bool = True) -> Array:
    """`width` pixels wide, in the same shape."""
    size = width, max(1, round(len(rgb) * width / rgb.shape[1]))
    how = cv2.INTER_AREA if width < rgb.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(
        rgb if colour else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=how
    )


def image_size(path: Path) -> tuple[int, int]:
    """Upright width and height, from the header alone."""
    with decoding(), path.open("rb") as file:
        return _read_header(file).size


def encode(pixels: Array, suffix: str = ".jpg", quality: int = 85) -> bytes:
    """A grey or RGB array as the bytes of a picture file."""
    native = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, native, options)[1].tobytes()


def write_image(path: Path, pixels: Array, quality: int = 85) -> None:
    write_bytes(path, encode(pixels, path.suffix, quality))


@contextmanager
def decoding(needed: Path | None = None) -> Iterator[None]:
    """A picture that cannot be read is not inspectable; if it is `needed`, the run cannot go on."""
    try:
        yield
    except NotInspectable:
        raise
    except DECODING_ERRORS as error:
        unknown = isinstance(error, Image.UnidentifiedImageError)
        reason = "not a picture file" if unknown else str(error)
        if isinstance(error, Image.DecompressionBombError):
            reason = f"past the limit of {MAX_PIXELS:,} pixels; split it"
        if needed:
            raise InputError(f"{needed}: {reason}.") from error
        raise NotInspectable("unreadable", reason) from error


def check_size(size: tuple[int, int]) -> None:
    """Refuse an image that is too large, before it is decoded."""
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(
            f"{size[0]}×{size[1]} is past the limit of {MAX_PIXELS:,} pixels; split it"
        )


def _read_header(file: IO[bytes]) -> _Header:
    is_tiff = file.read(4) in TIFF_STARTS
    file.seek(0)
    if is_tiff:
        from railzoo.io.tiff import open_tiff  # its library takes a tenth of a short run to load

        with open_tiff(file) as tiff:
            kind, size, orientation = "TIFF", tiff.size, tiff.orientation
    else:
        header = Image.open(file)
        kind = "JPEG" if header.format == "MPO" else str(header.format)
        if kind != "JPEG" and getattr(header, "is_animated", False):
            raise InputError("an animation; save one frame in each file")
        # Asked for EXIF that its header lacks, a PNG decodes itself in full.
        exif = header.getexif() if "exif" in header.info else Image.Exif()
        size, orientation = header.size, int(exif.get(ExifTags.Base.Orientation) or 1)
    check_size(size)
    orientation = orientation if 1 <= orientation <= 8 else 1
    return _Header(kind, (size[1], size[0]) if orientation > 4 else size, orientation)


def _decode(encoded: bytes, header: _Header, colour: bool = False) -> Array:
    if header.format == "JPEG":
        pixels = decode_jpeg(encoded, "RGB" if colour else "GRAY")
    elif header.format == "TIFF":
        from railzoo.io.tiff import open_tiff

        with open_tiff(io.BytesIO(encoded)) as tiff:
            pixels = tiff.pixels()
            if tiff.inverted:
                pixels = (_white(pixels) - pixels).astype(pixels.dtype)
    else:  # OpenCV, since Pillow drops the low byte of 16-bit colour
        mode = cv2.IMREAD_ANYCOLOR if colour else cv2.IMREAD_GRAYSCALE
        mode |= cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        if (decoded := cv2.imdecode(np.frombuffer(encoded, np.uint8), mode)) is None:
            raise InputError("the file is cut short or damaged")
        pixels = np.atleast_3d(decoded)[..., ::-1]
    return _eight_bits(_upright(pixels, header.orientation), colour)


def _upright(pixels: Array, orientation: int) -> Array:
    turned = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    mirrored = turned[:, ::-1] if orientation in (2, 3, 6, 7) else turned
    return mirrored[::-1] if orientation in (3, 4, 7, 8) else mirrored


def _white(pixels: Array) -> int:
    """Full scale: that of the least of 8, 10, 12, 14 and 16 bits that holds the brightest value."""
    peak = float(pixels.max())
    if not (pixels.min() >= 0 and peak < 1 << 16):
        raise InputError("pixel values must lie between 0 and 65535")
    if pixels.dtype.kind == "f" and peak <= 1:
        return 1
    return int(next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits))


def _as_array(source: Image.Image | Array) -> Array:
    if not isinstance(source, Image.Image):
        return np.asarray(source)
    upright = ImageOps.exif_transpose(source)
    return np.asarray(upright if upright.mode[0] in "IF" else upright.convert("RGB"))


def _eight_bits(pixels: Array, colour: bool = False) -> Array:
    channels = pixels.shape[2:]
    if pixels.ndim < 2 or channels not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise InputError(f"expected shape (height, width[, 1, 3 or 4]), not {pixels.shape}")
    if channels == (4,):
        pixels = pixels[..., :3]
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels * np.float32(255 / _white(pixels))).clip(0, 255).astype(np.uint8)
    if colour and channels == (3,):
        return np.ascontiguousarray(pixels)
    if colour:
        return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)).copy()
    if channels in ((3,), (4,)):
        return cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY)
    return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))
