"""The steps of a Hugging Face image processor, from its saved settings."""

from typing import Any

import numpy as np


def declared_steps(settings: dict[str, Any]) -> dict[str, Any]:
    """A size is (height, width), or one number for the short edge."""

    is_cropped = settings.get("crop_pct") or settings.get("do_center_crop")

    def size(step: str, name: str) -> Any:
        given = settings.get(name) if settings.get(step) else None
        if isinstance(given, int):  # Older files give one number.
            return given if name == "size" and is_cropped else (given, given)
        given = dict(given or {})
        return (
            (given["height"], given["width"]) if given.get("height") else given.get("shortest_edge")
        )

    resize, crop = size("do_resize", "size"), size("do_center_crop", "crop_size")
    if isinstance(resize, int) and settings.get("crop_pct") and not crop:
        # ConvNeXt's rule, which ResNet shares: crop a small image, but squash a large one.
        square = (resize, resize)
        resize, crop = (
            (int(resize / settings["crop_pct"]), square) if resize < 384 else (square, None)
        )
    normalises = settings.get("do_normalize")
    return {
        "resize": resize,
        "crop": crop,
        "resample": int(settings.get("resample", 2)),
        "scale": settings.get("rescale_factor", 1 / 255)
        if settings.get("do_rescale", True)
        else 1.0,
        "mean": np.ravel(settings["image_mean"]).tolist() if normalises else None,
        "std": np.ravel(settings["image_std"]).tolist() if normalises else None,
        "channels": "bgr" if settings.get("do_flip_channel_order") else "rgb",
    }
