"""Time each stage beside the plain way of doing it, at a usual size and at ten times that."""

import argparse
import platform
from collections.abc import Iterator
from pathlib import Path

from benchmarks import processes, subjects
from benchmarks.measuring import in_own_process, keep_to_one_thread, measure
from benchmarks.stages import NETWORK, Stage, stages
from benchmarks.table import HEADER, Row


def rows_of(stage: Stage, share: float) -> Iterator[Row]:
    counts = [max(20, round(size * share)) for size in stage.sizes]
    timed_on = min(max(20, round(stage.plain_rows * share)), counts[-1])
    plain = measure(stage.plain, stage.rows, timed_on) if stage.plain else None
    for count in counts:
        ours = measure(stage.ours, stage.rows, count)
        yield Row(stage.name, count, ours, plain and plain.scaled(count / timed_on), timed_on)


def all_rows(work: Path, only: list[str], share: float, timed: dict[str, Row]) -> Iterator[Row]:
    def is_wanted(name: str) -> bool:
        return not only or name.startswith(tuple(only))

    for stage in stages(work):
        if is_wanted(stage.name):
            yield from rows_of(stage, share)
    if timed.keys() >= set(subjects.STAGES):
        yield from subjects.whole_subjects(work, timed)
    if is_wanted("rank"):
        yield from processes.rank_command(share)
    if is_wanted("dry run"):
        yield from processes.dry_run()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=Path("results/quick"))
    parser.add_argument("--only", nargs="+", default=[], metavar="STAGE")
    parser.add_argument("--share", type=float, default=1.0, help="of every number of rows")
    arguments = parser.parse_args()
    work = arguments.results / "work"
    if not (work / f"predictions/{NETWORK}/0/tflite/natural.npy").exists():
        parser.error(f"{work} lacks {NETWORK}'s natural subject. Run the study first, with ./run.")
    keep_to_one_thread()

    print(f"Data and models: scale {arguments.results.name}. One thread of {platform.platform()}.")
    print(f"\n{HEADER}")
    timed: dict[str, Row] = {}
    for row in all_rows(work, arguments.only, arguments.share, timed):
        print(row, flush=True)
        timed[row.name] = row
    if (row := timed.get("dinov2")) and row.plain:
        embeddings = row.plain.first_rows, row.ours.first_rows
        print(f"\ndinov2: {in_own_process(subjects.effect_on_apfd, work, *embeddings)}.")
    if not (work / "datasets/news").exists():
        print("\nBERT was not timed: these results have no News subject.")


if __name__ == "__main__":
    main()
