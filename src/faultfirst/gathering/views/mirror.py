"""The model's answers to mirrored photos, which stand in for a second model where there is none."""

from dataclasses import replace

from faultfirst.core.alignment import in_classes
from faultfirst.core.arrays import Floats
from faultfirst.core.inputs import Items
from faultfirst.core.outputs import MIRRORED
from faultfirst.files.streaming import Computation
from faultfirst.gathering.views.viewing import Viewing
from faultfirst.runtimes.feeding.classifier import Classifier
from faultfirst.runtimes.feeding.pixels import run_by_shape


def add_mirrored_answers(viewing: Viewing, model: Classifier) -> None:
    if model.preparer is None:
        return  # Only a prepared image is known to be height × width × channels.
    outputs = model.outputs(viewing.on_all(on_mirror_images(model), "Mirroring"))
    viewing.add_judge(in_classes(outputs, viewing.pool.classes, outputs.source), MIRRORED)


def on_mirror_images(model: Classifier) -> Computation:
    def compute(items: Items) -> Floats:
        return run_by_shape(model.model.run, [image[:, ::-1] for image in model.prepare(items)])

    step = model.computation("the model on mirror images")
    return replace(step, compute=compute, recipe=step.recipe and {**step.recipe, "mirrored": True})
