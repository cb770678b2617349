"""PriCod's image embedding: ResNet-50's 2,048 pooled values, at the images' own size."""

from typing import Any

import numpy as np

from faultfirst.arrays import Floats, Images
from faultfirst.features.encoders import Encoder
from faultfirst.features.encoders.torch_models import choose_device, from_hub, torch

_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255
_PIXELS_A_BATCH = 128 * 32 * 32


def load(threads: int, *, model: str = "microsoft/resnet-50") -> Encoder:
    device = choose_device(threads)
    network = from_hub("ResNetModel", model, use_safetensors=True).eval().requires_grad_(False)
    for layer in list(network.modules()):
        if hasattr(layer, "convolution"):
            folded = torch.nn.utils.fuse_conv_bn_eval(layer.convolution, layer.normalization)
            layer.convolution = _SmallMapConvolution(folded.to(device))
            layer.normalization = torch.nn.Identity()

    def encode(images: Images) -> Floats:
        batch_size = max(1, _PIXELS_A_BATCH // (images.shape[1] * images.shape[2]))
        pooled = np.empty((len(images), network.config.hidden_sizes[-1]), np.float32)
        for start in range(0, len(images), batch_size):
            # Broadcasting repeats a grey channel three times.
            pixels = (images[start : start + batch_size] - _MEAN) / _DEVIATION
            with torch.inference_mode():
                output = network(torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2))
            pooled[start : start + batch_size] = output.pooler_output.flatten(1).cpu().numpy()
        return pooled

    return encode


class _SmallMapConvolution(torch.nn.Module):
    """Skips the kernel taps that meet only padding, as most do late in the network."""

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        self.full = convolution.to(memory_format=torch.channels_last)
        self.cropped: dict[tuple[int, int], Any] = {}

    def forward(self, maps: Any) -> Any:
        size = (maps.shape[2], maps.shape[3])
        if self.full.kernel_size != (3, 3) or max(size) > self.full.stride[0]:
            return self.full(maps)
        if size not in self.cropped:
            taps = self.full.weight[:, :, 1 : 1 + size[0], 1 : 1 + size[1]]
            self.cropped[size] = taps.contiguous(memory_format=torch.channels_last)
        return torch.nn.functional.conv2d(maps, self.cropped[size], self.full.bias)
