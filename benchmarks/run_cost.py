"""What a finished run cost, stage by stage, from its jobs' logs. Resources are set from this."""

import argparse
from pathlib import Path

import pandas as pd

from faultfirst.study.usage import usage_in

# Where a log's path names the part of a stage that sets its cost.
_DETAIL = {"embed": 2, "predict": 3}
_DEPLOYED_DETAIL = {"predict": 1}


def jobs_of(results: Path) -> pd.DataFrame:
    jobs, detail = [], _DEPLOYED_DETAIL if (results / "logs/inputs").is_dir() else _DETAIL
    for log in (results / "logs").rglob("*.log"):
        name = log.relative_to(results / "logs").with_suffix("")
        benchmark = results / "benchmarks" / f"{name}.tsv"
        if (usage := usage_in(log.read_text(errors="replace"))) and benchmark.exists():
            stage = name.parts[0]
            stage += f" {name.parts[detail[stage]]}" if stage in detail else ""
            wall = float(benchmark.read_text().splitlines()[1].split("\t")[0])
            jobs.append((str(name), stage, usage.cpu_seconds, usage.peak_mb, wall))
    return pd.DataFrame(jobs, columns=["job", "stage", "cpu", "mb", "wall"])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.run_cost", description=__doc__)
    parser.add_argument("results", type=Path, help="such as results/reduced")
    parser.add_argument("--csv", type=Path, help="also write each job's CPU seconds and peak MB")
    options = parser.parse_args()
    results = options.results
    jobs = jobs_of(results)
    if jobs.empty:
        parser.error(f"{results} has no finished job's log.")
    if options.csv:
        jobs.drop(columns="wall").sort_values("job").to_csv(options.csv, index=False)
    stages = sorted(jobs.groupby("stage"), key=lambda pair: -pair[1].cpu.sum())
    print("| stage | jobs | CPU minutes | longest job, CPU s | peak MB | most cores in use |")
    print("|---|--:|--:|--:|--:|--:|")
    for stage, rows in [*stages, ("all", jobs)]:
        cost = f"{rows.cpu.sum() / 60:.1f} | {rows.cpu.max():,.0f} | {rows.mb.max():,}"
        print(f"| {stage} | {len(rows):,} | {cost} | {(rows.cpu / rows.wall).max():.2f} |")
    size = sum(path.stat().st_size for path in results.rglob("*") if path.is_file())
    print(f"\nThe folder takes {size / 1e9:.2f} GB.")


if __name__ == "__main__":
    main()
