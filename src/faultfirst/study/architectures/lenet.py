"""LeNet-1 and LeNet-5 (LeCun et al., 1989 and 1998)."""

import keras
from keras import layers

from faultfirst.study.architectures.parts import Shape, scaled


def lenet1(input_shape: Shape, classes: int, *, width: float = 1.0) -> keras.Model:
    maps = images = keras.Input(input_shape)
    for channels in (4, 12):
        maps = layers.Conv2D(scaled(channels, width), 5, activation="relu")(maps)
        maps = layers.AveragePooling2D(2)(maps)
    probabilities = layers.Dense(classes, activation="softmax")(layers.Flatten()(maps))
    return keras.Model(images, probabilities, name="lenet1")


def lenet5(input_shape: Shape, classes: int, *, width: float = 1.0) -> keras.Model:
    maps = images = keras.Input(input_shape)
    for channels, padding in ((6, "same"), (16, "valid")):
        maps = layers.Conv2D(scaled(channels, width), 5, padding=padding, activation="tanh")(maps)
        maps = layers.AveragePooling2D(2)(maps)
    features = layers.Flatten()(maps)
    for units in (120, 84):
        features = layers.Dense(scaled(units, width), activation="tanh")(features)
    return keras.Model(images, layers.Dense(classes, activation="softmax")(features), name="lenet5")
