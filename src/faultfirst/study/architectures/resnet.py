"""ResNet-152 (He et al., 2016), with the layer names of `keras.applications.ResNet152`."""

from collections.abc import Sequence

import keras
from keras import layers

from faultfirst.study.architectures.parts import Shape, batch_norm, pooled_head, scaled
from faultfirst.study.architectures.pretrained import caffe_pixels, load_pretrained


def resnet152(
    input_shape: Shape,
    classes: int,
    *,
    width: float = 1.0,
    blocks: Sequence[int] = (3, 8, 36, 3),
    upsample: int = 1,
    pretrained: str | None = None,
) -> keras.Model:
    """`blocks` counts each stage's bottlenecks; `upsample` enlarges the images by that factor."""
    images = keras.Input(input_shape)
    maps = caffe_pixels(images) if pretrained else images
    if upsample > 1:
        maps = layers.UpSampling2D(upsample)(maps)
    maps = _normalised(layers.ZeroPadding2D(3)(maps), scaled(64, width), 7, 2, "conv1")
    maps = layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(layers.ReLU()(maps)))
    for stage, count in enumerate(blocks):
        for block in range(count):
            maps = _bottleneck(
                maps,
                scaled(64 * 2**stage, width),
                strides=2 if stage > 0 and block == 0 else 1,
                project=block == 0,
                name=f"conv{stage + 2}_block{block + 1}",
            )
    model = keras.Model(images, pooled_head(maps, classes), name="resnet152")
    if pretrained:
        load_pretrained(model, keras.applications.ResNet152, pretrained, bgr=True)
    return model


def _bottleneck(
    maps: keras.KerasTensor, channels: int, *, strides: int, project: bool, name: str
) -> keras.KerasTensor:
    shortcut = _normalised(maps, 4 * channels, 1, strides, f"{name}_0") if project else maps
    maps = layers.ReLU()(_normalised(maps, channels, 1, strides, f"{name}_1"))
    maps = layers.ReLU()(_normalised(maps, channels, 3, 1, f"{name}_2"))
    maps = _normalised(maps, 4 * channels, 1, 1, f"{name}_3")
    return layers.ReLU()(layers.Add()([shortcut, maps]))


def _normalised(
    maps: keras.KerasTensor, channels: int, size: int, strides: int, name: str
) -> keras.KerasTensor:
    padding = "same" if size == 3 else "valid"
    maps = layers.Conv2D(channels, size, strides, padding, name=f"{name}_conv")(maps)
    return batch_norm(f"{name}_bn")(maps)
