import time

from faultfirst.study.coverage.moons_experiment import MoonsSettings, run_moons
from scripts.job import Job


def main(job: Job) -> None:
    began = time.process_time()
    settings = MoonsSettings(**job.settings["experiment"])
    seeds = [run_moons(seed, settings) for seed in job.settings["seeds"]]
    job.write_facts(seeds=seeds, seconds=time.process_time() - began)
