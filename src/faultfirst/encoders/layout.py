"""The blocks of columns that the default encoders return, the pretrained block first."""

IMAGE_BLOCKS = (384, 384, 1078)  # class token, mean middle token, local patterns
TEXT_BLOCKS = (384, 1536)  # sentence vector, hashed words


def blocks_of(width: int) -> list[slice]:
    """The blocks of an embedding this wide; one block unless a default encoder made it."""
    widths = next((b for b in (IMAGE_BLOCKS, TEXT_BLOCKS) if sum(b) == width), (width,))
    return [slice(sum(widths[:i]), sum(widths[: i + 1])) for i in range(len(widths))]
