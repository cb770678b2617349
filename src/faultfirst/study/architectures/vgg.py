"""VGG-16 and VGG-19 (Simonyan and Zisserman, 2015)."""

import keras
from keras import layers

from faultfirst.study.architectures.parts import Shape, convolution, dense_head, scaled

CHANNELS = (64, 128, 256, 512, 512)


def vgg16(
    input_shape: Shape,
    classes: int,
    *,
    width: float = 1.0,
    dropout: float = 0.5,
    batch_norm: bool = False,
) -> keras.Model:
    return _vgg((2, 2, 3, 3, 3), input_shape, classes, width, dropout, batch_norm)


def vgg19(
    input_shape: Shape,
    classes: int,
    *,
    width: float = 1.0,
    dropout: float = 0.5,
    batch_norm: bool = False,
) -> keras.Model:
    return _vgg((2, 2, 4, 4, 4), input_shape, classes, width, dropout, batch_norm)


def _vgg(
    depths: tuple[int, ...],
    input_shape: Shape,
    classes: int,
    width: float,
    dropout: float,
    batch_norm: bool,
) -> keras.Model:
    maps = images = keras.Input(input_shape)
    for channels, depth in zip(CHANNELS, depths, strict=True):
        for _ in range(depth):
            maps = convolution(maps, scaled(channels, width), 3, normalise=batch_norm)
        maps = layers.MaxPooling2D(2, padding="same")(maps)
    probabilities = dense_head(maps, classes, units=scaled(4096, width), dropout=dropout)
    return keras.Model(images, probabilities, name=f"vgg{sum(depths) + 3}")
