"""Which of a failed run's results may be scored, and which are missing."""

from collections.abc import Mapping
from pathlib import Path

from faultfirst.study.plan.subjects import Settings
from faultfirst.study.plan.work import paths_in, selected_files
from faultfirst.study.scoring.outcome import Outcome


def finished_outcomes(
    work: str, settings: Settings, is_made: Mapping[str, bool]
) -> tuple[list[Outcome], list[dict[str, str]]]:
    """What is there of each subject, and the subjects and rankers that are not.

    `is_made` tells of each file that the run was to score.
    """
    outcomes, missing = [], []
    chosen = [(at, at.scored(settings, None)) for at in selected_files(work, settings)]
    chosen = [(at, files) for at, files in chosen if files["rankings"][0] in is_made]
    lost = {}
    for stored, files in chosen:
        others = (at for role, at in files.items() if role not in ("rankings", "importance"))
        if not all(is_made.get(path, True) for path in paths_in([files["rankings"][0], *others])):
            lost[stored.subject.name] = {"subject": stored.subject.name}
    for stored, files in chosen:
        if stored.subject.name in lost:
            continue
        names = {path: Path(path).stem for path in files["rankings"]}
        names[importance := files.pop("importance", "")] = "feature importance"
        files["rankings"] = [path for path in files["rankings"] if is_made.get(path)]
        files |= {"importance": importance} if is_made.get(importance) else {}
        outcomes.append(Outcome(stored, files, settings))
        missing += [
            {"subject": stored.subject.name, "ranker": name}
            for path, name in names.items()
            if not is_made.get(path, True)
        ]
    return outcomes, [*lost.values(), *missing]
