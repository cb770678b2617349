# What ../hooks.smk does.

import shutil

from faultfirst.study.parcels import superseded
from faultfirst.study.plan.completeness import split_by_completeness
from faultfirst.study.plan.recovery import Presence
from faultfirst.study.plan.sources import require_obtainable

PARTIAL = f"{RESULTS}/partial"


def join_controllers():
    presence = Presence()
    if presence.join(Path("results")):
        print("The last run here was killed. Going on from where it stopped.", file=sys.stderr)
    return presence


def make_way_for_mac_results():
    """Results that are here already count as up to date, whichever runtime made them."""
    paths = superseded(Path(SETTINGS["mac_results"]), coreml_outputs({}))
    if paths:
        print(f"The Mac's results replace {len(paths)} files.", file=sys.stderr)
    if not workflow.output_settings.dryrun:
        for path in paths:
            path.unlink()


def forget_prefetching():
    shutil.rmtree(in_work("prefetched"), ignore_errors=True)


def require_datasets():
    downloads = [job for job in workflow.dag.needrun_jobs() if job.rule.name == "download"]
    for dataset in sorted({job.wildcards.dataset for job in downloads}):
        require_obtainable(dataset, SETTINGS)


def drop_default_rate_limit():
    """Snakemake 9.27's limit on submissions leaves a timer behind for every finished job, until
    the scheduler takes a whole core. No flag turns it off, and its default limits nothing here.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def write_partial_report():
    """Score what this run finished. Only now is it known what that is."""
    unfinished = list(workflow.dag.needrun_jobs())
    scoring = [job for job in unfinished if job.rule.name in ("score", "score_question")]
    subjects, missing = split_by_completeness(
        scored_subjects(None),
        planned={str(path) for job in scoring for path in job.input},
        unfinished={str(path) for job in unfinished for path in job.output},
    )
    if not subjects or not missing:
        return
    page = f"{PARTIAL}/report.html"
    context = {
        **scoring_context({}),
        **results_context({}),
        "subjects": subjects,
        "missing": missing,
    }
    task = {"script": "partial_report", "code": "", "settings": {}}
    outputs = {**tidy_files(folder=PARTIAL), "report": page}
    paths = {"input": {}, "output": outputs, "threads": 1, "context": context}
    environment = scoring[0].conda_env if uses_conda() else None
    shell(
        "python -Pu -m scripts.job <<< {job:q} > {log:q} 2>&1",
        job=json.dumps(task) + json.dumps(paths),
        log=log_of("partial_report"),
        conda_env=environment and environment.address,
        conda_base_path=environment and workflow.conda_base_path,
    )
    names = dict.fromkeys(entry["subject"] for entry in missing)
    print(f"\nMissing or incomplete: {', '.join(names)}\nPartial report: {Path(page).resolve()}")


def uses_conda():
    return any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
