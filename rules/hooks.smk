# What happens before the first job and after the last.


include: "helpers/hooks.smk"


with stopping_plainly():
    check_resources_name_rules()

PRESENCE = join_controllers() if workflow.is_main_process else None

if TAKES_MAC_RESULTS and workflow.is_main_process and not BUNDLE:
    with stopping_plainly():
        make_way_for_mac_results()


onstart:
    PRESENCE.announce(is_local=workflow.local_exec)
    with stopping_plainly():
        require_datasets()
    drop_default_rate_limit()
    shutil.rmtree(PARTIAL, ignore_errors=True)


onsuccess:
    forget_prefetching()
    if any(job.rule.name == "write_report" for job in workflow.dag.jobs):
        print(f"\n{Path(rules.write_report.output.headline).read_text(encoding='utf-8')}")
        print(f"Report: {Path(rules.write_report.output.report).resolve()}")


onerror:
    forget_prefetching()
    if workflow.execution_settings.keep_going:
        write_partial_report()
