"""From what the user gave to a pool: read, join, run the models, and check the result."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.alignment import aligned, classes_of, with_given_names
from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN
from faultfirst.core.inputs import Inputs
from faultfirst.core.judge_classes import in_tested_classes
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, counted, some_of
from faultfirst.core.task import ONE_CLASS, SeveralLabels, task_named
from faultfirst.encoders.embedding import EMBEDDING, embedding_computation
from faultfirst.files.cache import Cache
from faultfirst.files.inputs.opening import open_inputs
from faultfirst.files.labels.voting import (
    Labels,
    check_some_unlabelled,
    pool_votes,
    read_ballots,
    rows_voted_on,
    written_labels,
)
from faultfirst.files.matrices import FileRows, read_matrix
from faultfirst.files.reading import is_path
from faultfirst.files.results.audit_folder import is_sheet
from faultfirst.files.results.fingerprints import check_labels_belong
from faultfirst.files.saved_outputs import SavedOutputs, is_saved_output, read_outputs
from faultfirst.files.streaming import Streamed, stream
from faultfirst.files.thresholds import in_class_order, read_thresholds
from faultfirst.gathering.class_order import with_subfolders
from faultfirst.gathering.diagnosis import check_answers
from faultfirst.gathering.joining import join
from faultfirst.gathering.label_diagnosis import question_the_task
from faultfirst.gathering.logs import read_logs, with_logged_labels
from faultfirst.gathering.sources import GivenModel, Sources
from faultfirst.runtimes.feeding.checks import check_feed
from faultfirst.runtimes.feeding.classifier import Classifier
from faultfirst.runtimes.feeding.preprocessing import read_settings

_WORTH_A_REHEARSAL = 200  # inputs


def gather(sources: Sources, *, encoders: Mapping[str, str] | None = None) -> Pool:
    """`encoders` names the encoder for "images" and for "texts", where embeddings are wanted."""
    return gather_with_models(sources, Remarks(), encoders)[0]


def gather_with_models(
    sources: Sources, remarks: Remarks, encoders: Mapping[str, str] | None = None
) -> tuple[Pool, dict[str, Classifier], list[Outputs]]:
    """Also the models that were run, and all outputs before their classes were aligned."""
    with remarks.collecting():
        gathering = _Gathering(sources, remarks)
        pool = gathering.pool(encoders)
    if logs := list(gathering.logs.values()):
        are_wanted = sources.takes_logged_labels and not gathering.ballots
        pool = with_logged_labels(pool, logs, are_wanted=are_wanted)
    for sheet in filter(is_sheet, sources.label_files):
        check_labels_belong(sheet.parent, pool)
    check_answers(pool, gathering.classifiers, gathering.cache)
    if sources.task is None:
        question_the_task(pool)
    return pool, gathering.classifiers, gathering.unaligned


class _Gathering:
    """Whatever is quick to check is checked on construction, before any model runs."""

    def __init__(self, sources: Sources, remarks: Remarks) -> None:
        self.sources, self.remarks, self.cache = sources, remarks, Cache(sources.cache)
        self.models = sources.models
        self.settings = {model.name: self._settings(model) for model in self.models}
        self.task = task = task_named(sources.task)
        self.thresholds = read_thresholds(sources.thresholds, task)
        self.ballots = read_ballots(sources.labels, task=task)
        self.ballots += read_ballots(sources.training_labels, seen_in_training=True, task=task)
        self.logs = read_logs(self.models, self.settings, task)
        self.inputs = self._open_inputs()
        self.saved = {m.name: self._read(m) for m in self.models if is_saved_output(m.source)}
        given = sources.embeddings
        self.embeddings = None if given is None else read_matrix(given, "embeddings")
        self.classifiers = {m.name: self._load(m) for m in self.models if m.name not in self.saved}
        self.joined = join(
            self.inputs,
            {name: saved.rows for name, saved in self.saved.items()},
            {EMBEDDING: self.embeddings.rows} if self.embeddings else {},
            remarks,
            [ballot.source for ballot in self.ballots if ballot.is_positional],
        )
        self.voted_rows = [rows_voted_on(ballot, self.joined.ids) for ballot in self.ballots]
        if sources.needs_unlabelled:
            check_some_unlabelled(self.ballots, self.voted_rows, self.joined.rows)

    def pool(self, encoders: Mapping[str, str] | None) -> Pool:
        encoder = encoders.get(self._kind) if encoders and not self.logs else None
        self._rehearse()
        streamed = self._stream(None if self.embeddings else encoder)
        ids, rows = self.joined.ids, streamed.rows
        outputs, classes, labels = self._with_labels(streamed, self.remarks)
        seen = labels.seen_in_training
        absent = np.setdiff1d(np.arange(len(ids)), rows, assume_unique=True).tolist()
        return Pool(
            ids=ids.subset(rows) if absent else ids,
            classes=classes,
            outputs=outputs,
            embeddings=self._embeddings(streamed, are_wanted=encoders is not None),
            labels=labels.classes[rows],
            seen_in_training=None if seen is None else seen[rows],
            unsure=None if labels.unsure is None else labels.unsure[rows],
            inputs=self.inputs,
            input_rows=rows,
            skipped={ids[row]: streamed.skipped.get(row, "no saved output") for row in absent},
            remarks=self.remarks,
            record=self._record(outputs, encoder if EMBEDDING in streamed.results else None),
        )

    def _with_labels(
        self, streamed: Streamed, remarks: Remarks
    ) -> tuple[tuple[Outputs, ...], Classes, Labels]:
        models = self.unaligned = [self._outputs(model, streamed) for model in self.models]
        # Only among mere answers can a judge tell of further classes.
        judges = [x for x in models if x.role == "judge" and x.has_scores and models[0].has_scores]
        outputs = aligned([x for x in models if x not in judges], remarks)
        classes = self._classes(outputs[0], streamed.rows, remarks)
        outputs += tuple(in_tested_classes(x, outputs[0], classes, remarks) for x in judges)
        if outputs[0].task is ONE_CLASS:
            classes = classes.including(written_labels(self.ballots))
            outputs = tuple(each.with_more_classes(classes) for each in outputs)
        elif self.thresholds is not None:
            task = SeveralLabels(in_class_order(self.thresholds, classes))
            outputs = tuple(replace(each, task=task) for each in outputs)
        ids = self.joined.ids
        labels = pool_votes(self.ballots, self.voted_rows, ids, classes, remarks, self.task)
        return outputs, classes, labels

    def _rehearse(self) -> None:
        """Go through one input, so that wrong names or labels do not end a long run."""
        has_function = any(each.digest is None for each in self.classifiers.values())
        has_names = any(settings.get("classes") for settings in self.settings.values())
        is_long = self.inputs is not None and len(self.joined.rows) >= _WORTH_A_REHEARSAL
        if has_function or not is_long or not (has_names or self.ballots or len(self.models) > 1):
            return
        first = Streamed(self.joined.rows[:1])
        with warnings.catch_warnings(action="ignore"):
            for name, classifier in self.classifiers.items():
                if (width := classifier.output_width(first.rows[0])) is None:
                    return
                first.results[_title(name)] = np.full((1, width), 1 / width, np.float32)
            self._with_labels(first, Remarks(is_logged=False))

    @property
    def _kind(self) -> str:
        if self.inputs is None:
            return "none"
        is_unlike_pictures = self.inputs.kind == "images" and not self.inputs.are_pictures
        return "numbers" if is_unlike_pictures else self.inputs.kind

    def _settings(self, model: GivenModel) -> dict[str, Any]:
        role = "compressed" if model.role == "candidate" else model.role
        return read_settings(self.sources.preprocessing, role, shared=role != "judge")

    def _open_inputs(self) -> Inputs | None:
        sources = self.sources
        if sources.inputs is None:
            return next((log.questions for log in self.logs.values()), None)
        column, threads = sources.text_column, sources.thread_count
        return open_inputs(sources.inputs, text_column=column, cache=self.cache, threads=threads)

    def _read(self, model: GivenModel) -> SavedOutputs:
        if log := self.logs.get(model.name):
            rows = FileRows(log.outputs.source, len(log.outputs), log.questions.ids)
            return SavedOutputs(log.outputs, rows)
        classes = self.settings[model.name].get("classes")
        return read_outputs(model.source, f"{model.name} outputs", classes, self.task)

    def _load(self, model: GivenModel) -> Classifier:
        if self.inputs is None:
            if is_path(model.source) and not Path(model.source).exists():
                raise FaultfirstError(f"{model.source} does not exist. Check the path.")
            raise FaultfirstError(
                f"The {model.name} model needs inputs to run on. Give --inputs, or give its saved "
                "outputs as an .npy or .csv file."
            )
        own, feed = self.settings[model.name], None
        if model.role == "judge":
            feed = read_settings(self.sources.preprocessing, "judge")
            feed |= {key: own.get(key) for key in ("classes", "output")}
        loaded = Classifier.load(model.source, own, self.inputs, self.sources.thread_count, feed)
        return replace(loaded, task=self.task)

    def _stream(self, encoder: str | None) -> Streamed:
        work = [each.computation(_title(name)) for name, each in self.classifiers.items()]
        if encoder and self.inputs is not None:
            work.append(embedding_computation(encoder, self.inputs, self.sources.thread_count))
        if not work or self.inputs is None:
            return Streamed(self.joined.rows)
        for classifier in self.classifiers.values():
            check_feed(classifier, self.remarks)
        streamed = stream(self.inputs, self.joined.rows, work, self.cache, "Reading inputs")
        if cached := len(streamed.rows) - streamed.computed:
            self.remarks.note(f"The results for {counted(cached, 'input')} came from the cache.")
        if streamed.skipped:
            self.remarks.warn(
                f"Skipped {counted(len(streamed.skipped), 'unreadable image')}: "
                f"{some_of(self.inputs.ids.take(streamed.skipped), 10)}."
            )
        return streamed

    def _outputs(self, model: GivenModel, streamed: Streamed) -> Outputs:
        name = model.name
        if name in self.saved:
            saved = self.saved[name].outputs.take(self.joined.places_in(name, streamed.rows))
            outputs = with_given_names(saved, self.settings[name].get("classes"))
        else:
            classifier, raw = self.classifiers[name], streamed.results[_title(name)]
            self._refuse_nan(raw, streamed.rows, classifier.model.source)
            outputs = classifier.outputs(raw)
        return replace(outputs, name=name, role=model.role)

    def _refuse_nan(self, raw: Floats, rows: Ints, source: str) -> None:
        if len(broken := rows[~np.isfinite(raw.max(axis=1))]):
            raise FaultfirstError(
                f"{source} answers NaN or infinity for the input(s) "
                f"{some_of(self.joined.ids.take(broken))}. Check them, and the preprocessing."
            )

    def _classes(self, outputs: Outputs, rows: Ints, remarks: Remarks) -> Classes:
        classes = classes_of(outputs, None if self.inputs is None else self.inputs.class_names)
        is_chosen = outputs.class_names is not None and classes.names is None  # As 0,1,2,…
        if is_chosen or not any(ballot.subfolders for ballot in self.ballots):
            return classes
        answers = np.full(len(self.joined.ids), UNKNOWN)
        answers[rows] = ONE_CLASS.answers(outputs.probabilities)
        return with_subfolders(
            classes, self.ballots, [answers[x] for x in self.voted_rows], remarks
        )

    def _embeddings(self, streamed: Streamed, *, are_wanted: bool) -> Floats | None:
        if self.embeddings:
            return self.embeddings.values[self.joined.places_in(EMBEDDING, streamed.rows)]
        if EMBEDDING in streamed.failed:
            self.remarks.warn(f"The inputs could not be embedded. {streamed.failed[EMBEDDING]}")
        if (
            are_wanted
            and self.inputs is not None
            and self._kind == "numbers"
            and self.task is ONE_CLASS
        ):
            self.remarks.note(
                f"There are no images or texts to embed in {self.inputs.source}. If "
                "its rows are measurements, give them with --embeddings too."
            )
        return streamed.results.get(EMBEDDING)

    def _record(self, models: tuple[Outputs, ...], encoder: str | None) -> dict[str, Any]:
        inputs = self.sources.inputs
        if inputs is None and self.inputs is not None:
            inputs = self.inputs.source
        return {
            **models[0].task.record,
            "original": None,
            **{outputs.name: outputs.record for outputs in models if outputs.role != "judge"},
            "inputs": self.inputs
            and {
                "source": self.inputs.source,
                "path": str(Path(inputs).absolute()) if is_path(inputs) else None,
                "kind": self.inputs.kind,
                "count": len(self.inputs),
                "text_column": self.sources.text_column,
            },
            "embeddings": self.embeddings.source if self.embeddings else encoder,
            "labels": [ballot.source for ballot in self.ballots],
        }


def _title(name: str) -> str:
    return f"the {name} model"
