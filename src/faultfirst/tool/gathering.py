"""From what the user gave to a pool: read, join, run the models, and check the result."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.arrays import Floats, Ints
from faultfirst.errors import FaultfirstError
from faultfirst.inputs.base import Inputs
from faultfirst.inputs.cache import Cache
from faultfirst.inputs.classes import Classes
from faultfirst.inputs.files import is_path
from faultfirst.inputs.labels import pool_votes, read_ballots, rows_voted_on
from faultfirst.inputs.matrices import Matrix, read_matrix
from faultfirst.inputs.opening import open_inputs
from faultfirst.inputs.outputs import is_saved_output, read_outputs
from faultfirst.inputs.preprocessing import read_settings
from faultfirst.inputs.remarks import Remarks, counted, some_of
from faultfirst.tool.alignment import align_pair, classes_of, with_given_names
from faultfirst.tool.classifiers import Classifier
from faultfirst.tool.diagnosis import check_answers
from faultfirst.tool.embedding import EMBEDDING, embedding_task
from faultfirst.tool.feeding import check_feed
from faultfirst.tool.joining import join
from faultfirst.tool.pool import Pool
from faultfirst.tool.sources import Sources
from faultfirst.tool.streaming import Streamed, stream


def gather(sources: Sources, *, encoders: Mapping[str, str] | None = None) -> Pool:
    """`encoders` names the encoder for "images" and for "texts", where embeddings are wanted."""
    remarks = Remarks()
    with remarks.collecting():
        gathering = _Gathering(sources, remarks)
        pool = gathering.pool(encoders)
    check_answers(pool, gathering.classifiers, gathering.cache)
    return pool


class _Gathering:
    """Whatever is quick to check is checked on construction, before any model runs."""

    def __init__(self, sources: Sources, remarks: Remarks) -> None:
        self.sources, self.remarks, self.cache = sources, remarks, Cache(sources.cache)
        if sources.compressed is None:
            raise FaultfirstError("Give the compressed model, or its saved outputs.")
        given = {"compressed": sources.compressed, "original": sources.original}
        models = {role: source for role, source in given.items() if source is not None}
        self.settings = {role: read_settings(sources.preprocessing, role) for role in models}
        self.ballots = read_ballots(sources.labels)
        self.ballots += read_ballots(sources.training_labels, seen_in_training=True)
        self.inputs = self._open_inputs()
        self.saved = {
            role: read_outputs(source, f"{role} outputs")
            for role, source in models.items()
            if is_saved_output(source)
        }
        self.extras: dict[str, Matrix] = {}
        if sources.embeddings is not None:
            self.extras[EMBEDDING] = read_matrix(sources.embeddings, "embeddings")
        unsaved = [role for role in models if role not in self.saved]
        self.classifiers = {role: self._load(role, models[role]) for role in unsaved}
        self.joined = join(self.inputs, self.saved, self.extras, remarks)
        self.voted_rows = [rows_voted_on(ballot, self.joined.ids) for ballot in self.ballots]

    def pool(self, encoders: Mapping[str, str] | None) -> Pool:
        encoder = encoders.get(self.inputs.kind) if encoders and self.inputs is not None else None
        streamed = self._stream(None if self.extras else encoder)
        ids, rows = self.joined.ids, streamed.rows
        compressed, original = self._answers("compressed", streamed), None
        if "original" in self.settings:
            original = self._answers("original", streamed)
            compressed, original = align_pair(compressed, original, self.remarks)
        classes = self._classes(compressed)
        labels = pool_votes(self.ballots, self.voted_rows, ids, classes, self.remarks)
        seen = labels.seen_in_training
        absent = np.setdiff1d(np.arange(len(ids)), rows, assume_unique=True).tolist()
        return Pool(
            ids=ids.subset(rows) if absent else ids,
            classes=classes,
            compressed=compressed.values,
            original=None if original is None else original.values,
            embeddings=self._embeddings(streamed, are_wanted=encoders is not None),
            labels=labels.classes[rows],
            seen_in_training=None if seen is None else seen[rows],
            inputs=self.inputs,
            input_rows=rows,
            skipped={ids[row]: streamed.skipped.get(row, "no saved output") for row in absent},
            remarks=self.remarks,
            record=self._record(encoder if EMBEDDING in streamed.results else None),
        )

    def _open_inputs(self) -> Inputs | None:
        sources = self.sources
        if sources.inputs is None:
            return None
        column, threads = sources.text_column, sources.thread_count
        return open_inputs(sources.inputs, text_column=column, cache=self.cache, threads=threads)

    def _load(self, role: str, source: Any) -> Classifier:
        if self.inputs is None:
            if is_path(source) and not Path(source).exists():
                raise FaultfirstError(f"{source} does not exist. Check the path.")
            raise FaultfirstError(
                f"The {role} model needs inputs to run on. Give --inputs, or give its saved "
                "outputs as an .npy or .csv file."
            )
        threads = self.sources.thread_count
        return Classifier.load(source, role, self.settings[role], self.inputs, threads)

    def _stream(self, encoder: str | None) -> Streamed:
        tasks = [classifier.task(_task_name(role)) for role, classifier in self.classifiers.items()]
        if encoder and self.inputs is not None:
            tasks.append(embedding_task(encoder, self.inputs, self.sources.thread_count))
        if not tasks or self.inputs is None:
            return Streamed(self.joined.rows)
        for classifier in self.classifiers.values():
            check_feed(classifier, self.remarks)
        streamed = stream(self.inputs, self.joined.rows, tasks, self.cache, "Reading inputs")
        if cached := len(streamed.rows) - streamed.computed:
            self.remarks.note(f"The results for {counted(cached, 'input')} came from the cache.")
        if streamed.skipped:
            self.remarks.warn(
                f"Skipped {counted(len(streamed.skipped), 'unreadable image')}: "
                f"{some_of(self.inputs.ids.take(streamed.skipped), 10)}."
            )
        return streamed

    def _answers(self, role: str, streamed: Streamed) -> Matrix:
        if role in self.saved:
            saved = self.saved[role]
            answers = replace(saved, values=self.joined.values(role, saved, streamed.rows))
            return with_given_names(answers, self.settings[role].get("classes"))
        classifier, raw = self.classifiers[role], streamed.results[_task_name(role)]
        self._refuse_nan(raw, streamed.rows, classifier.model.source)
        return classifier.answers(raw)

    def _refuse_nan(self, raw: Floats, rows: Ints, source: str) -> None:
        if len(broken := rows[~np.isfinite(raw.max(axis=1))]):
            raise FaultfirstError(
                f"{source} answers NaN or infinity for the input(s) "
                f"{some_of(self.joined.ids.take(broken))}. Check them, and the preprocessing."
            )

    def _classes(self, answers: Matrix) -> Classes:
        stored = None if self.inputs is None else self.inputs.class_names
        folders = [ballot for ballot in self.ballots if ballot.row_word == "image"]
        subfolders = sorted({vote.label for ballot in folders for vote in ballot.votes})
        classes = classes_of(answers, stored)
        if classes.names is None and not all(name.isdecimal() for name in subfolders):
            classes = classes_of(answers, subfolders)
            if classes.names:
                self.remarks.note(
                    "The classes are taken to be the subfolders in sorted order, as Keras and "
                    "PyTorch number them. If the model's order is another, give --classes."
                )
        return classes

    def _embeddings(self, streamed: Streamed, *, are_wanted: bool) -> Floats | None:
        if self.extras:
            return self.joined.values(EMBEDDING, self.extras[EMBEDDING], streamed.rows)
        if EMBEDDING in streamed.failed:
            self.remarks.warn(f"The inputs could not be embedded. {streamed.failed[EMBEDDING]}")
        if are_wanted and self.inputs is not None and self.inputs.kind == "numbers":
            self.remarks.note(
                f"There are no images or texts to embed in {self.inputs.source}. If "
                "its rows are measurements, give them with --embeddings too."
            )
        return streamed.results.get(EMBEDDING)

    def _record(self, encoder: str | None) -> dict[str, Any]:
        record: dict[str, Any] = {"original": None}
        for role, saved in self.saved.items():
            record[role] = {"source": saved.source, "runtime": "saved outputs"}
        for role, classifier in self.classifiers.items():
            record[role] = {
                "source": classifier.model.source,
                "sha256": classifier.digest,
                "runtime": classifier.model.runtime,
                "preprocessing": replace(classifier.settings, classes=None).as_record(),
            }
        inputs = self.sources.inputs
        record["inputs"] = self.inputs and {
            "source": self.inputs.source,
            "path": str(Path(inputs).absolute()) if is_path(inputs) else None,
            "kind": self.inputs.kind,
            "count": len(self.inputs),
            "text_column": self.sources.text_column,
        }
        record["embeddings"] = self.extras[EMBEDDING].source if self.extras else encoder
        record["labels"] = [ballot.source for ballot in self.ballots]
        return record


def _task_name(role: str) -> str:
    return f"the {role} model"
