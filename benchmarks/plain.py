"""Each stage done the plain way: one input at a time, or one row at a time in SciPy."""

from pathlib import Path

import numpy as np

from benchmarks.measuring import Work
from faultfirst.core.arrays import Array, Floats

_MEAN, _DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
_TORCH_BATCH = 32


def one_at_a_time(work: Work) -> Work:
    return lambda rows: np.concatenate([work(rows[n : n + 1]) for n in range(len(rows))])


def resnet50() -> Work:
    from faultfirst.encoders.resnet50 import torch_network

    network = torch_network("cpu")
    return one_at_a_time(lambda images: network((images / np.float32(255) - _MEAN) / _DEVIATION))


def bert() -> Work:
    from faultfirst.encoders.bert import REPOSITORY as name
    from faultfirst.encoders.torch_models import network_of, tokenizer_of, torch

    network, tokenizer = network_of(name), tokenizer_of(name)

    @torch.inference_mode()
    def embed(texts: Array) -> Floats:
        tokens = tokenizer(texts.tolist(), truncation=True, return_tensors="pt")
        return network(**tokens).last_hidden_state.mean(1).numpy()

    return one_at_a_time(embed)


def dinov2() -> Work:
    """The default encoder, with batched torch in floats where it has its own 8-bit graph."""
    from faultfirst.encoders import dinov2, dinov2_graph
    from faultfirst.encoders.torch_models import network_of, torch

    network = network_of(dinov2.REPOSITORY)

    class Session:
        @torch.inference_mode()
        def run(self, _: None, feed: dict[str, Floats]) -> list[Floats]:
            count, grid = len(feed["patches"]), round(feed["patches"].shape[1] ** 0.5)
            patches = torch.from_numpy(feed["patches"]).reshape(count, grid, grid, 14, 14, 3)
            pixels = patches.permute(0, 5, 1, 3, 2, 4).reshape(count, 3, 14 * grid, 14 * grid)
            output = network(pixels, output_hidden_states=True)
            middle = network.layernorm(output.hidden_states[dinov2_graph.MIDDLE_BLOCK + 1])
            return [torch.stack([output.pooler_output, middle.mean(1)], 1).numpy()]

    def embed(images: Array) -> Floats:
        side = dinov2._working_side(max(images.shape[1:3]))
        batches = np.split(images, range(_TORCH_BATCH, len(images), _TORCH_BATCH))
        return np.concatenate([dinov2._encode_batch(Session(), part, side) for part in batches])

    return embed


def keras(path: Path) -> Work:
    import keras

    network = keras.saving.load_model(path, compile=False)
    return one_at_a_time(lambda rows: np.asarray(network(rows / np.float32(255), training=False)))


def tflite(path: Path) -> Work:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    (given,), (answer,) = interpreter.get_input_details(), interpreter.get_output_details()

    def run(image: Array) -> Floats:
        interpreter.set_tensor(given["index"], image / np.float32(255))
        interpreter.invoke()
        return interpreter.get_tensor(answer["index"])

    return one_at_a_time(run)


def deviation() -> Work:
    return lambda pairs: np.array([deviation_row(*pair) for pair in pairs.astype(float)])


def deviation_row(p: Floats, q: Floats) -> list[float]:
    """The tests take this as the reference too, so it uses nothing of the library's."""
    from scipy import stats
    from scipy.spatial import distance

    return [
        p.argmax() != q.argmax(),
        abs(p.max() - q[p.argmax()]),
        distance.euclidean(p, q),
        distance.cityblock(p, q),
        distance.chebyshev(p, q),
        distance.sqeuclidean(p, q),
        stats.pearsonr(p, q).statistic,
        distance.euclidean(np.sqrt(p), np.sqrt(q)) / np.sqrt(2),
        stats.wasserstein_distance(p, q),
        stats.entropy(p, q),
        *q,
        *(q - p),
    ]
