"""Evidence from plain arrays."""

from faultfirst.core.pool import Pool
from faultfirst.rankers.evidence import Evidence

_OWN = ("deviation", "seed", "threads")


def evidence_of(**fields):
    own = {name: fields.pop(name) for name in _OWN if name in fields}
    return Evidence(Pool.of(**fields), **own)


def changed(evidence, **changes):
    names = ("compressed", "original", "embeddings", "labels", *_OWN)
    fields = {name: getattr(evidence, name) for name in names}
    return evidence_of(**fields | {"seen_in_training": evidence.pool.seen_in_training} | changes)
