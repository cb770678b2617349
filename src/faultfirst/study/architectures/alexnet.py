"""AlexNet (Krizhevsky et al., 2012), for 32×32 images."""

import keras
from keras import layers

from faultfirst.study.architectures.parts import Shape, convolution, dense_head, scaled


def alexnet(
    input_shape: Shape, classes: int, *, width: float = 1.0, dropout: float = 0.5
) -> keras.Model:
    """Five convolutions, three overlapping pools and three dense layers.

    The first convolution is 5×5 with stride 2: the original 11×11 with stride 4 would leave the
    last three 2×2 maps. Batch normalisation stands where local response normalisation stood.
    """
    images = keras.Input(input_shape)
    maps = convolution(images, scaled(96, width), 5, strides=2, normalise=True)
    maps = convolution(_pool(maps), scaled(256, width), 5, normalise=True)
    maps = _pool(maps)
    for channels in (384, 384, 256):
        maps = convolution(maps, scaled(channels, width), 3)
    probabilities = dense_head(_pool(maps), classes, units=scaled(4096, width), dropout=dropout)
    return keras.Model(images, probabilities, name="alexnet")


def _pool(maps: keras.KerasTensor) -> keras.KerasTensor:
    return layers.MaxPooling2D(3, strides=2, padding="same")(maps)
