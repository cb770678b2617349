"""PriCod's text embedding: the mean of BERT's last layer over a text's tokens."""

from collections.abc import Sequence

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.encoders import Encoder
from faultfirst.encoders.torch_models import choose_device, network_of, tokenizer_of, torch

REPOSITORY = "google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594"
_BATCH_SIZE = 32


def load(threads: int) -> Encoder:
    return encoder(threads, in_bfloat16=False)


def encoder(threads: int, *, in_bfloat16: bool) -> Encoder:
    device = choose_device(threads)
    network = network_of(REPOSITORY).to(device)
    for layer in (x for x in network.modules() if isinstance(x, torch.nn.Linear)):
        if in_bfloat16:
            layer.bfloat16()  # Autocast would do so again for every batch.
        elif device.type == "cpu" and torch.backends.mkl.is_available():
            # Torch leaves float32 products to MKL, which forgoes AVX-512 on AMD's processors.
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
            layer.register_forward_hook(lambda _, __, output: output.to_dense())
    tokenizer = tokenizer_of(REPOSITORY)

    def encode(texts: Sequence[str]) -> Floats:
        pooled = np.empty((len(texts), network.config.hidden_size), np.float32)
        if not len(texts):
            return pooled
        token_ids = tokenizer([str(text) for text in texts], truncation=True)["input_ids"]
        # Texts of like length share a batch, so that little of it is padding.
        by_length = np.argsort([len(ids) for ids in token_ids], kind="stable")
        for start in range(0, len(texts), _BATCH_SIZE):
            rows = by_length[start : start + _BATCH_SIZE]
            batch = tokenizer.pad(
                {"input_ids": [token_ids[row] for row in rows]}, return_tensors="pt"
            ).to(device)
            with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, in_bfloat16):
                states = network(**batch).last_hidden_state
            mask = batch["attention_mask"].unsqueeze(-1)
            pooled[rows] = ((states * mask).sum(1) / mask.sum(1)).cpu().numpy()
        return pooled

    return encode
