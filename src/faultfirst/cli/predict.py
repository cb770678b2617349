"""faultfirst predict"""

import argparse

from faultfirst.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "compressed",
        metavar="MODEL",
        help=".tflite, .onnx, .mlmodel, .mlpackage, .keras, .h5, .pt2, or a Hugging Face folder",
    )
    options.add_inputs_arguments(parser, required=True)
    options.add_labels_argument(parser)
    parser.add_argument(
        "--out",
        metavar="FILE",
        required=True,
        help="an .npy array of probabilities, or an .npz or .csv file that also has the ids",
    )
    options.add_task_arguments(parser)
    options.add_preprocessing_arguments(parser, per_model=False)
    options.add_running_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from faultfirst.api.predict import predict_from

    result = predict_from(options.sources_from(arguments), arguments.out)
    inputs, classes = result.probabilities.shape
    print(f"Wrote {arguments.out}: {inputs:,} inputs, {classes:,} classes, by {result.runtime}.")
    if result.accuracy is not None:
        print(f"Accuracy on the labelled inputs: {result.accuracy:.2%}.")
    return 0
