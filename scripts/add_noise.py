from faultfirst.files.storage import write_array
from faultfirst.study.noises import apply_noise
from scripts.job import Job, load_function


def main(job: Job) -> None:
    images = job.array("inputs")
    noisy = apply_noise(
        load_function(job.settings["function"]),
        images[job.array("changed_rows")],
        training_images=images[: job.json("dataset")["training_rows"]],
        seed=job.settings["seed"],
        **job.settings["options"],
    )
    write_array(job.output["array"], noisy)
    job.write_facts()
