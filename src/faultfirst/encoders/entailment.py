"""How far a text bears out a statement about it, so that class names can judge texts."""

from collections.abc import Sequence

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.encoders import Encoder

REPOSITORY = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0@8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8"
MEGABYTES = 380
SEPARATOR = "\x1f"
_MOST_TOKENS = 128
_BATCH = 16


def load_judge(threads: int) -> Encoder:
    """From `statement SEPARATOR text` to one column: the log-odds that the text entails it."""
    from faultfirst.encoders.torch_models import choose_device, network_of, tokenizer_of, torch

    device, tokenizer = choose_device(threads), tokenizer_of(REPOSITORY)
    network = network_of(REPOSITORY, "AutoModelForSequenceClassification").float().to(device)

    def judge(pairs: Sequence[str]) -> Floats:
        odds = np.empty((len(pairs), 1), np.float32)
        by_length = np.argsort([len(pair) for pair in pairs], kind="stable")
        for rows in np.split(by_length, range(_BATCH, len(pairs), _BATCH)):
            statements, _, texts = zip(*(pairs[r].partition(SEPARATOR) for r in rows), strict=True)
            options = {"padding": True, "truncation": True, "max_length": _MOST_TOKENS}
            batch = tokenizer(list(texts), list(statements), return_tensors="pt", **options)
            with torch.inference_mode():
                entailed, not_entailed = network(**batch.to(device)).logits.T
            odds[rows, 0] = (entailed - not_entailed).cpu().numpy()
        return odds

    return judge
