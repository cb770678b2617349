"""DenseNet-201 (Huang et al., 2017), with the layer names of `keras.applications.DenseNet201`."""

from collections.abc import Sequence

import keras
from keras import layers

from faultfirst.study.architectures.parts import Shape, batch_norm, pooled_head, scaled
from faultfirst.study.architectures.pretrained import load_pretrained, torch_pixels


def densenet201(
    input_shape: Shape,
    classes: int,
    *,
    width: float = 1.0,
    blocks: Sequence[int] = (6, 12, 48, 32),
    upsample: int = 1,
    pretrained: str | None = None,
) -> keras.Model:
    """`blocks` counts each dense block's layers; `upsample` enlarges the images by that factor."""
    images = keras.Input(input_shape)
    maps = torch_pixels(images) if pretrained else images
    if upsample > 1:
        maps = layers.UpSampling2D(upsample)(maps)
    maps = _stem(maps, scaled(64, width))
    for stage, count in enumerate(blocks, start=2):
        for block in range(1, count + 1):
            maps = _grow(maps, scaled(32, width), f"conv{stage}_block{block}")
        if stage <= len(blocks):
            maps = _convolve(maps, maps.shape[-1] // 2, 1, f"pool{stage}_bn", f"pool{stage}_conv")
            maps = layers.AveragePooling2D(2)(maps)
    maps = layers.ReLU()(batch_norm("bn")(maps))
    model = keras.Model(images, pooled_head(maps, classes), name="densenet201")
    if pretrained:
        load_pretrained(model, keras.applications.DenseNet201, pretrained, bgr=False)
    return model


def _stem(maps: keras.KerasTensor, channels: int) -> keras.KerasTensor:
    maps = layers.ZeroPadding2D(3)(maps)
    maps = layers.Conv2D(channels, 7, strides=2, use_bias=False, name="conv1_conv")(maps)
    maps = layers.ReLU()(batch_norm("conv1_bn")(maps))
    return layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(maps))


def _grow(maps: keras.KerasTensor, growth: int, name: str) -> keras.KerasTensor:
    new_maps = _convolve(maps, 4 * growth, 1, f"{name}_0_bn", f"{name}_1_conv")
    new_maps = _convolve(new_maps, growth, 3, f"{name}_1_bn", f"{name}_2_conv")
    return layers.Concatenate()([maps, new_maps])


def _convolve(
    maps: keras.KerasTensor, channels: int, size: int, norm_name: str, name: str
) -> keras.KerasTensor:
    maps = layers.ReLU()(batch_norm(norm_name)(maps))
    return layers.Conv2D(channels, size, padding="same", use_bias=False, name=name)(maps)
