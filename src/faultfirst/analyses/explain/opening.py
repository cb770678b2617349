"""Open a pair of model files for a look inside, or say why that cannot be done."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from faultfirst.analyses.explain.properties import UnknownWords
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.files.reading import is_path
from faultfirst.files.saved_outputs import is_saved_output
from faultfirst.gathering.sources import Sources
from faultfirst.runtimes.feeding.classifier import Classifier
from faultfirst.runtimes.feeding.preprocessing import read_settings
from faultfirst.runtimes.feeding.tokens import load_tokenizer
from faultfirst.runtimes.inside.feeds import Feeder
from faultfirst.runtimes.inside.twins import Twins

_PROBES = 4
_ENGINES = ("ONNX Runtime", "LiteRT")


def open_twins(pool: Pool, sources: Sources) -> Twins:
    """Raises a FaultfirstError with the reason, which need not end the run."""
    assert pool.original is not None
    given = {"original": sources.original, "compressed": sources.compressed}
    if pool.inputs is None or any(map(is_saved_output, given.values())):
        raise FaultfirstError("Saved outputs hold none. Give both models as ONNX or TFLite files.")
    runtimes = pool.original.runtime, pool.candidate.runtime
    is_alike = any(all(runtime.startswith(engine) for runtime in runtimes) for engine in _ENGINES)
    if not is_alike or not all(map(is_path, given.values())):
        raise FaultfirstError(
            "That takes two ONNX files or two TFLite files. Export the original to the compressed "
            "model's format, in floats."
        )
    threads, feeders = sources.thread_count, []
    for name, source in given.items():
        settings = read_settings(sources.preprocessing, name)
        feeders.append(Feeder(Classifier.load(Path(source), settings, pool.inputs, threads)))
    # Matching goes by values, so it is easiest where the models still agree.
    order = np.random.default_rng(0).permutation(len(pool))
    probes = order[np.argsort(pool.is_flip[order], kind="stable")[:_PROBES]]
    return Twins(feeders[0], feeders[1], pool.input_rows[probes], threads)


def unknown_words(pool: Pool, sources: Sources) -> UnknownWords | None:
    """From the tokenizer that was given, or else the one that was found beside the model."""
    if pool.inputs is None or pool.inputs.kind != "texts":
        return None
    used: Mapping[str, str] = pool.candidate.made_with.get("preprocessing", {})
    given = read_settings(sources.preprocessing, "compressed").get("tokenizer")
    if (tokenizer := given or used.get("tokenizer")) is None:
        return None
    return load_tokenizer(tokenizer, length=None, padding=None).count_unknown
