import numpy as np
import onnx
from onnx import numpy_helper, parser

_GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
linear (float[rows, 28, 28, 1] images) => (float[rows, 10] logits) {
    flat = Flatten(images)
    logits = Gemm(flat, weights, biases)
}
"""


def save_linear_model(path, sample, decimals=6):
    """An ONNX model of the nearest class mean, for pixels in 0-1. Returns its twin in NumPy."""
    flat = sample["images"].reshape(-1, 784) / 255
    means = np.array([flat[sample["labels"] == label].mean(axis=0) for label in range(10)])
    weights = means.T.round(decimals).astype(np.float32)
    biases = -(weights**2).sum(axis=0) / 2
    model = parser.parse_model(_GRAPH)
    for name, values in {"weights": weights, "biases": biases}.items():
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, path)
    return lambda images: (images.reshape(-1, 784) / 255 @ weights + biases).argmax(axis=1)
