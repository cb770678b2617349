"""Turn texts into token ids with the tokenizer that a model was trained with."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array, Floats
from faultfirst.core.errors import FaultfirstError, needs_extra
from faultfirst.files.reading import is_path, read_json, read_text
from faultfirst.runtimes.feeding.pixels import in_first_order, positions_by
from faultfirst.runtimes.model import Batch, blaming

_MAX_TOKENS = 512  # Where neither the model nor the tokenizer sets a length.
_KERAS_FILTERS = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
_UNKNOWN_WORDS = ("[UNK]", "<unk>", "<UNK>", "<UNKNOWN>", "<OOV>", "<oov>")


@dataclass(frozen=True)
class Tokenizer:
    encode: Callable[[Sequence[str]], Sequence[Sequence[int]]]
    length: int | None  # The model's, where it fixes one.
    padding: str
    padding_id: int = 0

    def run(self, run: Callable[[Batch], Floats], texts: Sequence[str]) -> Floats:
        """No text is padded to a neighbour's length, which could change its answer."""
        sequences = [list(ids) for ids in self.encode(texts)]
        groups = positions_by(self.length or max(1, len(ids)) for ids in sequences)
        results = [run(self._padded([sequences[i] for i in group])) for group in groups]
        return in_first_order(results, groups)

    def _padded(self, sequences: list[list[int]]) -> dict[str, Array]:
        length = self.length or max(1, len(sequences[0]))
        ids = np.full((len(sequences), length), self.padding_id, dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, sequence in enumerate(sequences):
            # A text is cut at the end at which it would be padded, as in Keras.
            kept = sequence[-length:] if self.padding == "front" else sequence[:length]
            start = length - len(kept) if self.padding == "front" else 0
            ids[row, start : start + len(kept)], mask[row, start : start + len(kept)] = kept, 1
        return {"input_ids": ids, "attention_mask": mask}


def load_tokenizer(source: Any, *, length: int | None, padding: str | None) -> Tokenizer:
    if not is_path(source):
        return _from_function(source, length, padding or "back")
    path = tokenizer_file(source)
    if path.suffix.lower() != ".json":
        words = read_text(path).splitlines()
        if "[CLS]" in words:
            return _from_hugging_face(path, length, padding or "back")
        index = {word: number for number, word in enumerate(words)}
        return Tokenizer(_word_encoder(index, {}), length, padding or "back")
    document = read_json(path)
    with blaming(path, "is not a tokenizer", "Give a tokenizer.json or a vocabulary."):
        if isinstance(document.get("model"), Mapping):
            return _from_hugging_face(path, length, padding or "back")
        config = document["config"] if document.get("class_name") == "Tokenizer" else {}
        index = json.loads(config["word_index"]) if config else document
        numbers = {word: int(number) for word, number in index.items()}
        return Tokenizer(_word_encoder(numbers, config), length, padding or "front")


def tokenizer_file(source: Any) -> Path:
    path = Path(source)
    if not path.is_dir():
        return path
    for name in ("tokenizer.json", "vocab.txt"):
        if (path / name).is_file():
            return path / name
    raise FaultfirstError(f"{path} has no tokenizer.json or vocab.txt. Give the tokenizer's file.")


def _from_function(function: Any, length: int | None, padding: str) -> Tokenizer:
    def encode(texts: Sequence[str]) -> Sequence[Sequence[int]]:
        if hasattr(function, "pad_token_id"):  # One of Hugging Face's tokenizers.
            return function(list(texts), truncation=True, max_length=length)["input_ids"]
        return function(list(texts))

    return Tokenizer(encode, length, padding, getattr(function, "pad_token_id", None) or 0)


def _from_hugging_face(path: Path, length: int | None, padding: str) -> Tokenizer:
    with needs_extra("embeddings", f"The tokenizer {path}"):
        import tokenizers

    with blaming(path, "is not a tokenizer", "Save it again with save_pretrained."):
        if path.suffix.lower() == ".json":
            tokenizer = tokenizers.Tokenizer.from_str(read_text(path))
        else:
            is_cased = "The" in read_text(path).splitlines()
            tokenizer = tokenizers.BertWordPieceTokenizer(str(path), lowercase=not is_cased)
    known_ids = [(tokenizer.padding or {}).get("pad_id")]
    known_ids += [tokenizer.token_to_id(token) for token in ("[PAD]", "<pad>")]
    tokenizer.no_padding()
    tokenizer.enable_truncation(
        length or (tokenizer.truncation or {}).get("max_length", _MAX_TOKENS)
    )
    return Tokenizer(
        lambda texts: [encoding.ids for encoding in tokenizer.encode_batch(list(texts))],
        length,
        padding,
        next((known for known in known_ids if known is not None), 0),
    )


def _word_encoder(
    index: Mapping[str, int], config: Mapping[str, Any]
) -> Callable[[Sequence[str]], list[list[int]]]:
    """Splits and looks up words as Keras's Tokenizer does; `config` is its saved settings."""
    separator = config.get("split", " ")
    blanks = str.maketrans(dict.fromkeys(config.get("filters", _KERAS_FILTERS), separator))
    unknown_words = [config.get("oov_token") or ""] if config else _UNKNOWN_WORDS
    unknown = next((index[word] for word in unknown_words if word in index), None)
    limit = config.get("num_words") or np.inf
    known = {word: number for word, number in index.items() if number < limit}

    def encode_one(text: str) -> list[int]:
        text = text.lower() if config.get("lower", True) else text
        words = text if config.get("char_level") else text.translate(blanks).split(separator)
        numbers = [known.get(word, unknown) for word in words if word]
        return [number for number in numbers if number is not None]

    return lambda texts: [encode_one(text) for text in texts]
