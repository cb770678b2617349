"""Decode an image file as a viewer would show it, at no more than the size that is needed."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from faultfirst.core.arrays import Array, Images
from faultfirst.core.errors import needs_extra
from faultfirst.files.limits import MAX_PIXELS

# A photo that may shrink keeps at least this side, so that most work shares one decoding.
DECODED_SIDE = 256
HEIF_SUFFIXES = (".heic", ".heif", ".hif")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".avif", *HEIF_SUFFIXES),
)

# Pillow would also hand PostScript to Ghostscript, whatever the file is called.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "AVIF", "HEIF")
_TOO_LARGE = f"it has more than {MAX_PIXELS:,} pixels, which is the limit"


class UnreadableImageError(Exception):
    """One file's fault, which need not stop the run."""


def decode(path: Path | io.BytesIO, side: int | None) -> tuple[Images, bool]:
    """Upright pixels, height × width × 1 or 3, and whether the photo is a large one."""
    try:
        with Image.open(path, formats=_known_formats()) as image:
            full_size = image.size
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableImageError(_TOO_LARGE)
            if side:
                image.draft(None, (side, side))  # JPEG and HEIC skip the detail while decoding.
            ImageOps.exif_transpose(image, in_place=True)
            plain = reduced(_grey_or_rgb(image), side)
            return from_pillow(plain), min(full_size) >= 2 * DECODED_SIDE
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise UnreadableImageError("it is not an image, or its header is damaged") from error
    except Exception as error:  # Decoders raise nearly every kind on damaged data.
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise UnreadableImageError(reason or type(error).__name__) from error


def reduced(image: Image.Image, side: int | None) -> Image.Image:
    factor = min(image.size) // side if side else 1
    return image.reduce(factor) if factor > 1 else image


def size_of(path: Path) -> tuple[int, int]:
    """From the header alone. Zeros for a bad file; decoding it will report why."""
    try:
        with Image.open(path, formats=_known_formats()) as image:
            return image.size
    except Exception:
        return 0, 0


def enable_heif(example: str) -> None:
    with needs_extra("heic", f"Reading {example}"):
        import pillow_heif

    pillow_heif.register_heif_opener()
    _known_formats.cache_clear()


def to_pillow(picture: Array) -> Image.Image:
    return Image.fromarray(picture[:, :, 0] if picture.shape[2] == 1 else picture)


def from_pillow(image: Image.Image) -> Array:
    return np.atleast_3d(np.asarray(image))


def encode(picture: Images, *, side: int, quality: int) -> tuple[bytes, str]:
    """A file with nothing but the pixels, and its kind: 'png' when tiny, else 'jpeg'."""
    image = to_pillow(picture)
    image.thumbnail((side, side))
    kind = "png" if max(image.size) <= 64 else "jpeg"
    file = io.BytesIO()
    image.save(file, format=kind, quality=quality)
    return file.getvalue(), kind


@cache
def _known_formats() -> list[str]:
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits instead of scaling.
        return Image.fromarray((np.clip(np.asarray(image), 0, 65535) >> 8).astype(np.uint8))
    if image.mode == "F":
        values = np.nan_to_num(np.asarray(image))
        scaled = values * 255 if values.max() <= 1 else values
        return Image.fromarray(np.clip(np.rint(scaled), 0, 255).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert(mode)
    return image if image.mode == mode else image.convert(mode)
