from faultfirst.study.importance import feature_importance
from scripts.evidence import read_evidence
from scripts.job import Job


def main(job: Job) -> None:
    importance = feature_importance(
        read_evidence(job),
        class_names=job.json("dataset")["class_names"],
        **job.settings["options"],
    )
    job.write_facts(importance=importance.to_dict("records"))
