import time

from faultfirst.files.storage import write_array
from faultfirst.rankers.pricod.deviation import deviation_features
from scripts.job import Job


def main(job: Job) -> None:
    began = time.perf_counter()
    features = deviation_features(job.array("original"), job.array("compressed"))
    seconds = time.perf_counter() - began
    write_array(job.output["array"], features)
    job.write_facts(seconds=seconds)
