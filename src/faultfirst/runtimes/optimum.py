"""An ONNX model with Hugging Face's files beside it, as Optimum writes them. No torch is needed."""

from dataclasses import replace
from pathlib import Path

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.reading import read_json
from faultfirst.runtimes import onnx
from faultfirst.runtimes.image_processor import declared_steps
from faultfirst.runtimes.model import Model, reading


def load(folder: Path, *, threads: int = 1, output: str | None = None) -> Model:
    graphs = sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])
    if len(graphs) > 1:
        raise FaultfirstError(
            f"{folder} holds {len(graphs)} models: {', '.join(graph.name for graph in graphs)}. "
            f"Give one of them, such as {graphs[-1]}; the files beside it are still read."
        )
    return load_graph(graphs[0], threads=threads, output=output)


def load_graph(path: Path, *, threads: int = 1, output: str | None = None) -> Model:
    model, folder = onnx.load(path, threads=threads, output=output), folder_around(path)
    if folder is None:
        return model
    with reading(folder, "a Hugging Face model"):
        config, processor = read_json(folder / "config.json"), folder / "preprocessor_config.json"
        labels = config.get("id2label") or {}
        names = tuple(labels[str(index)] for index in range(len(labels)))
        has_tokenizer = any((folder / name).is_file() for name in ("tokenizer.json", "vocab.txt"))
        is_for_images = model.input_kind == "image" and processor.is_file()
        return replace(
            model,
            class_names=model.class_names or (names if len(names) > 1 else None),
            tokenizer=folder if has_tokenizer and model.input_kind == "tokens" else None,
            preprocessing=declared_steps(read_json(processor)) if is_for_images else None,
        )


def folder_around(graph: Path) -> Path | None:
    """The folder with the model's config.json. The hub keeps graphs in a subfolder of it."""
    folder = graph.absolute().parent
    for place in (folder, folder.parent)[: 1 + (folder.name == "onnx")]:
        config = place / "config.json"
        if config.is_file() and b'"model_type"' in config.read_bytes():
            return place
    return None
