"""Any picture as upright 8-bit grey or RGB, decoded no larger than it is needed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps

from railzoo.core.detections import Array
from railzoo.core.errors import InputError, NotInspectable
from railzoo.io.files import read_bytes, write_bytes

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
# Pictures too, so a run must try them and say if it cannot read them.
RARE_SUFFIXES = {".jfif", ".jp2", ".jxl", ".gif", ".heic", ".heif", ".avif", ".dng", ".raw"}
MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 512 << 20

ImageSource = str | Path | Image.Image | Array


class ImageReader:
    """A file, PIL image or array (grey or RGB). `size` is its upright width and height."""

    def __init__(self, source: ImageSource) -> None:
        self._encoded = b""
        self._pixels: Array | None = None
        self._scalable, self._source = False, source
        with decoding():
            if isinstance(source, str | Path):
                self._encoded = read_bytes(Path(source), MAX_IMAGE_BYTES)
                header = Image.open(io.BytesIO(self._encoded))
                self.size = upright_size(header)
                self._scalable = header.format in ("JPEG", "MPO") and _orientation(header) == 1
            else:
                self._pixels = _eight_bits(_as_array(source))
                self.size = self._pixels.shape[1], self._pixels.shape[0]

    def grey(self, shrink: int = 1) -> Array:
        """The pixels at 1/`shrink` (1, 2, 4 or 8) of each side, rounded up."""
        width, height = (-(-side // shrink) for side in self.size)
        with decoding():
            if self._scalable:
                decoded: Array = simplejpeg.decode_jpeg(
                    self._encoded, "GRAY", min_width=width, min_height=height, min_factor=shrink
                )
                if decoded.shape[:2] == (height, width):
                    return decoded[..., 0]
            if self._pixels is None:
                self._pixels = _decode(self._encoded)
        if shrink == 1:
            return self._pixels
        below, right = height * shrink - self.size[1], width * shrink - self.size[0]
        padded = cv2.copyMakeBorder(self._pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
        return cv2.resize(padded, (width, height), interpolation=cv2.INTER_AREA)

    def rgb(self) -> Array:
        with decoding():
            if self._scalable:
                return np.asarray(simplejpeg.decode_jpeg(self._encoded, "RGB"))
            if isinstance(self._source, str | Path):
                return _decode(self._encoded, colour=True)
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
    with decoding(), Image.open(path) as header:
        return upright_size(header)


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
    except (OSError, ValueError, SyntaxError, cv2.error, Image.DecompressionBombError) as error:
        unknown = isinstance(error, Image.UnidentifiedImageError)
        reason = "not a picture file" if unknown else str(error)
        if isinstance(error, Image.DecompressionBombError):
            reason = f"past the limit of {MAX_PIXELS:,} pixels; split it"
        if needed:
            raise InputError(f"{needed}: {reason}.") from error
        raise NotInspectable("unreadable", reason) from error


def _orientation(header: Image.Image) -> int:
    # Asked for EXIF that its header lacks, a PNG decodes itself in full.
    if "exif" not in header.info and header.format != "TIFF":
        return 1
    return int(header.getexif().get(ExifTags.Base.Orientation) or 1)


def upright_size(header: Image.Image) -> tuple[int, int]:
    width, height = header.size
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is past the limit of {MAX_PIXELS:,} pixels; split it")
    if header.format == "TIFF":  # Pillow has already turned its size
        if getattr(header, "is_animated", False):
            raise InputError("a TIFF with several pages; save one frame in each file")
        return width, height
    return (height, width) if _orientation(header) > 4 else (width, height)


def _decode(encoded: bytes, colour: bool = False) -> Array:
    # OpenCV, since Pillow drops the low byte of 16-bit colour.
    mode = cv2.IMREAD_ANYCOLOR if colour else cv2.IMREAD_GRAYSCALE
    pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_ANYDEPTH | mode)
    if pixels is None:
        raise InputError("the file is cut short or damaged")
    return _eight_bits(np.atleast_3d(pixels)[..., ::-1], colour) if colour else _eight_bits(pixels)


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
        peak = float(pixels.max())
        if not (pixels.min() >= 0 and peak < 1 << 16):
            raise InputError("pixel values must lie between 0 and 65535")
        white = next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits)
        if pixels.dtype.kind == "f" and peak <= 1:
            white = 1
        pixels = np.rint(pixels * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
    if colour:
        return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)).copy()
    if channels in ((3,), (4,)):
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))


BLACK, WHITE = 3, 250
