"""One run's logs, as outputs, as inputs and as labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from faultfirst.core.arrays import Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import Ids
from faultfirst.core.inputs import digest
from faultfirst.core.outputs import Outputs
from faultfirst.core.remarks import counted, quoted, some_of
from faultfirst.core.task import UNLABELLED, OneOption
from faultfirst.files.inputs.texts import Texts
from faultfirst.files.limits import check_classes
from faultfirst.files.lm_eval.judging import judged, options_of, shared_prompt
from faultfirst.files.lm_eval.samples import NoChoiceError, Sample, files_by_task, read_samples
from faultfirst.files.reading import PathLike

_LONGEST_PROMPT = 1000  # Its end holds the question.


class Questions(Texts):
    """Each text is a question with its options. A prompt may change while the question stays."""

    def __init__(self, samples: Sequence[Sample], source: str, ids: Ids) -> None:
        self.option_counts = np.array([len(sample.likelihoods) for sample in samples])
        self.doc_hashes = [sample.doc_hash for sample in samples]
        self.prompt_hashes = [sample.prompt_hash for sample in samples]
        most = int(self.option_counts.max())
        check_classes(most, source)
        self.class_names = tuple(ascii_uppercase[:most]) if most <= len(ascii_uppercase) else None
        super().__init__([_text(sample, self.class_names) for sample in samples], source, ids)

    def digests(self, rows: Ints) -> list[bytes]:
        return [digest(self.doc_hashes[row].encode()) for row in rows]


@dataclass(frozen=True)
class Log:
    outputs: Outputs
    questions: Questions
    targets: Ints  # UNLABELLED where the log does not tell.
    other_metrics: list[str]


def read_log(source: PathLike, metric: str | None = None) -> Log:
    """From a task's log, or a folder with one log a task. The default metric is the plainest."""
    path = Path(source)
    files = files_by_task(path)
    by_task = _samples_by_task(files, path)
    samples = [sample for own in by_task.values() for sample in own]
    shared = [name for name in samples[0].is_right if all(name in x.is_right for x in samples)]
    metric = metric or next(iter(shared), "acc")
    parts = [judged(own, metric, files[task]) for task, own in by_task.items()]
    names = [
        f"{task}/{sample.doc_id}" if len(files) > 1 else sample.doc_id
        for task, own in by_task.items()
        for sample in own
    ]
    ids = Ids.named(names, str(path), [sample.line for sample in samples])
    questions = Questions(samples, str(path), ids)
    is_option = np.arange(questions.option_counts.max()) < questions.option_counts[:, None]
    scores = np.full(is_option.shape, -np.inf)
    scores[is_option] = np.concatenate([row for rows, _ in parts for row in rows])
    outputs = Outputs(
        scores,
        are_logits=True,
        class_names=questions.class_names,
        task=OneOption(metric),
        source=str(path),
        runtime="lm-eval",
    )
    targets = np.concatenate([own for _, own in parts])
    return Log(outputs, questions, targets, [name for name in shared if name != metric])


def check_same_questions(log: Log, first: Log) -> None:
    own, other = log.questions, first.questions
    row_of = {name: row for row, name in enumerate(other.ids.names or ())}
    names = own.ids.names or []
    if unpaired := sorted(row_of.keys() ^ set(names), key=lambda name: (len(name), name)):
        raise FaultfirstError(
            f"{own.source} has {counted(len(own), 'question')} and {other.source} has "
            f"{len(other):,}; only one of them has the doc_id {some_of(unpaired)}. Run both "
            "models on the same tasks, with the same --limit."
        )
    rows = np.array([row_of[name] for name in names])
    are_known = (log.targets != UNLABELLED) & (first.targets[rows] != UNLABELLED)
    for what, differs in (
        ("doc_hash", np.array(own.doc_hashes) != np.array(other.doc_hashes)[rows]),
        ("number of options", own.option_counts != other.option_counts[rows]),
        ("right option", are_known & (log.targets != first.targets[rows])),
    ):
        if differs.any():
            raise FaultfirstError(
                f"The doc_id {quoted(names[differs.argmax()])} is another question in "
                f"{own.source} than in {other.source}: its {what} differs "
                f"({differs.sum():,} such in all). Run both models on one version of the task."
            )
    if changed := int((np.array(own.prompt_hashes) != np.array(other.prompt_hashes)[rows]).sum()):
        warnings.warn(
            f"The prompts of {counted(changed, 'question')} differ between {own.source} and "
            f"{other.source}, so a change may be due to them. Give both runs the same "
            "--num_fewshot, --seed and chat template.",
            stacklevel=2,
        )


def _samples_by_task(files: dict[str, Path], path: Path) -> dict[str, list[Sample]]:
    by_task = {}
    for task, file in files.items():
        try:
            by_task[task] = sorted(read_samples(file), key=lambda x: (len(x.doc_id), x.doc_id))
        except NoChoiceError:
            if len(files) == 1:
                raise
            warnings.warn(f"Left out {file}: its task has no one right option.", stacklevel=2)
    if not by_task or not all(by_task.values()):
        raise FaultfirstError(
            f"{path} has an empty log, or none of a multiple-choice task. Run lm_eval again."
        )
    return by_task


def _text(sample: Sample, letters: Sequence[str] | None) -> str:
    prompt = _without_examples(shared_prompt(sample))
    prompt = prompt if len(prompt) <= _LONGEST_PROMPT else "…" + prompt[-_LONGEST_PROMPT:]
    options = [
        f"{letters[place] if letters else place}. {text.strip()}"
        for place, text in enumerate(options_of(sample))
    ]
    return "\n".join([prompt, "", *options])


def _without_examples(prompt: str) -> str:
    """Few-shot examples end in the prompt's own last line, an answer and a blank line."""
    body, _, cue = prompt.rpartition("\n")
    _, found, rest = body.rpartition(f"\n{cue}") if cue.strip() else ("", "", "")
    question = rest.partition("\n\n")[2] if found else ""
    return f"{question}\n{cue}" if question else prompt
