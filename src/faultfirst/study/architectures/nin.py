"""Network in Network (Lin et al., 2014)."""

import keras
from keras import layers

from faultfirst.study.architectures.parts import Shape, convolution, scaled


def nin(
    input_shape: Shape, classes: int, *, width: float = 1.0, dropout: float = 0.5
) -> keras.Model:
    """Three blocks of one spatial and two 1×1 convolutions; the last gives one map a class."""
    maps = images = keras.Input(input_shape)
    for size, block in ((5, (192, 160, 96)), (5, (192, 192, 192))):
        maps = _block(maps, size, [scaled(channels, width) for channels in block])
        maps = layers.MaxPooling2D(3, strides=2, padding="same")(maps)
        maps = layers.Dropout(dropout)(maps)
    maps = _block(maps, 3, [scaled(192, width), scaled(192, width), classes])
    probabilities = layers.Activation("softmax")(layers.GlobalAveragePooling2D()(maps))
    return keras.Model(images, probabilities, name="nin")


def _block(maps: keras.KerasTensor, size: int, channels: list[int]) -> keras.KerasTensor:
    for count, kernel_size in zip(channels, (size, 1, 1), strict=True):
        maps = convolution(maps, count, kernel_size, normalise=True)
    return maps
