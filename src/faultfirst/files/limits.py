"""How large an input may be. Each limit is checked before the data are loaded."""

from faultfirst.core.errors import FaultfirstError

GIB = 2**30

MAX_PIXELS = 120_000_000  # Admits a 108-megapixel phone photo.
MAX_MODEL_SIDE = 4_096
MAX_CLASSES = 25_000  # Admits ImageNet-21k.
MAX_LOADED_BYTES = 4 * GIB  # Outputs, embeddings and tables, which are held in memory.
MAX_UNPACKED_BYTES = 32 * GIB  # Inputs in an .npz, which stream through a temporary file.
MAX_UNREADABLE_SHARE = 0.01


def check_bytes(size: int, limit: int, source: str, remedy: str) -> None:
    if size > limit:
        raise FaultfirstError(
            f"{source} takes {size / GIB:,.1f} GiB, and the limit is {limit // GIB} GiB. {remedy}"
        )


def check_classes(count: int, source: str) -> None:
    if count > MAX_CLASSES:
        raise FaultfirstError(
            f"{source} has {count:,} classes, and the limit is {MAX_CLASSES:,}. Check that it "
            "gives one row an input and one column a class."
        )
