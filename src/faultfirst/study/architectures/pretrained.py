"""Starts a network from the ImageNet weights of its twin in `keras.applications`."""

from collections.abc import Callable
from pathlib import Path

import keras
from keras import layers

from faultfirst.core.errors import FaultfirstError

MEAN_RGB = (123.68, 116.779, 103.939)
TORCH_MEAN = (0.485, 0.456, 0.406)
TORCH_DEVIATION = (0.229, 0.224, 0.225)


def caffe_pixels(images: keras.KerasTensor) -> keras.KerasTensor:
    """From [0, 1] to the centred 0–255 values that ResNet's and VGG's weights expect."""
    return layers.Rescaling(255.0, offset=[-mean for mean in MEAN_RGB])(images)


def torch_pixels(images: keras.KerasTensor) -> keras.KerasTensor:
    """From [0, 1] to the standardised values that DenseNet's weights expect."""
    return layers.Rescaling(
        [1 / deviation for deviation in TORCH_DEVIATION],
        offset=[-mean / sd for mean, sd in zip(TORCH_MEAN, TORCH_DEVIATION, strict=True)],
    )(images)


def load_pretrained(
    model: keras.Model, twin: Callable[..., keras.Model], pretrained: str, *, bgr: bool
) -> None:
    """Copy the weights of `twin`'s body, by layer name. `pretrained` is "imagenet" or a file.

    Weights that were trained on BGR images have their first kernel reversed to read RGB.
    """
    donors = [layer for layer in _load_body(twin, pretrained).layers if layer.weights]
    ours = {layer.name: layer for layer in model.layers}
    for donor in donors:
        weights = donor.get_weights()
        if donor.name not in ours or _shapes(ours[donor.name]) != _shapes(donor):
            raise FaultfirstError(
                f"The pretrained layer '{donor.name}' does not fit this {model.name}. Pretrained "
                "weights need colour images and the default width and depth."
            )
        if bgr and donor is donors[0]:
            weights[0] = weights[0][:, :, ::-1]
        ours[donor.name].set_weights(weights)


def _load_body(twin: Callable[..., keras.Model], pretrained: str) -> keras.Model:
    if pretrained != "imagenet" and not Path(pretrained).is_file():
        raise FaultfirstError(
            f"There is no weights file '{pretrained}'. Set 'pretrained' to a file or to 'imagenet'."
        )
    try:
        return twin(include_top=False, weights=pretrained)
    except Exception as error:  # Keras reports a failed download as a bare Exception.
        raise FaultfirstError(
            f"Could not load the weights '{pretrained}' for {twin.__name__}: {error}\n"
            "Set 'pretrained' to a copy of Keras's 'notop' weights file, or to null to train "
            "from scratch."
        ) from error


def _shapes(layer: keras.Layer) -> list[tuple[int, ...]]:
    return [tuple(weight.shape) for weight in layer.weights]
