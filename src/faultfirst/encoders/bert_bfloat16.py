"""`bert` with its matrix products in bfloat16. Only a processor that has such products gains."""

from faultfirst.encoders import Encoder, bert


def load(threads: int) -> Encoder:
    return bert.encoder(threads, in_bfloat16=True)
