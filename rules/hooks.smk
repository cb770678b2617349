# What happens before the first job and after the last.


onstart:
    with stopping_plainly():
        downloads = [job for job in workflow.dag.needrun_jobs() if job.rule.name == "download"]
        for dataset in sorted({job.wildcards.dataset for job in downloads}):
            require_obtainable(dataset, SETTINGS)
    if workflow.local_exec:
        # Snakemake 9.27's limit on submissions leaves a timer behind for every finished job, until
        # the scheduler takes a whole core. Local jobs need no limit, and no flag turns it off.
        workflow.scheduler.job_rate_limiter = None


onsuccess:
    if any(job.rule.name == "write_report" for job in workflow.dag.jobs):
        print(f"\n{Path(rules.write_report.output.headline).read_text(encoding='utf-8')}")
        print(f"Report: {Path(rules.write_report.output.report).resolve()}")
