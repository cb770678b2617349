import time

from faultfirst.features.deviation import deviation_features
from faultfirst.storage import write_array
from scripts.job import Job


def main(job: Job) -> None:
    began = time.perf_counter()
    features = deviation_features(job.array("original"), job.array("compressed"))
    seconds = time.perf_counter() - began
    write_array(job.output["array"], features)
    job.write_facts(seconds=seconds)
