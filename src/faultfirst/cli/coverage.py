"""faultfirst coverage: find the holes in a test set, and fill them."""

import argparse

from faultfirst.cli.options import add_source_arguments, sources_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    points = parser.add_argument_group(
        "your own points", "Or give --compressed and --inputs, and the inputs are embedded."
    )
    points.add_argument(
        "--points", dest="embeddings", metavar="P", help="one row an input (.npy, .npz, .csv)"
    )
    points.add_argument(
        "--probabilities", dest="compressed", metavar="Q", help="the model's outputs for them"
    )
    add_source_arguments(parser, required=False, embeddings=False, task=False)

    pool = parser.add_argument_group("unlabelled inputs with which to fill the holes")
    pool.add_argument("--pool", metavar="U", help="more points with --points, or else more inputs")
    pool.add_argument(
        "--pool-probabilities", metavar="Q", help="the model's outputs for them, if it is not given"
    )

    holes = parser.add_argument_group("holes")
    holes.add_argument(
        "--alpha", type=float, default=0.8, help="the least confidence to trust (default: 0.8)"
    )
    holes.add_argument(
        "--beta", type=float, default=0.04, help="a large hole's least persistence (default: 0.04)"
    )
    holes.add_argument(
        "--budget", metavar="N", type=int, default=100, help="most proposals a class (default: 100)"
    )
    holes.add_argument(
        "--landmarks",
        metavar="N",
        type=int,
        help="most points in a class's complex (default: as many as are quick, up to 1,500)",
    )
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder for the results")


def run(arguments: argparse.Namespace) -> int:
    from pathlib import Path

    from faultfirst.analyses.coverage.settings import Settings
    from faultfirst.api.find_holes import coverage_of
    from faultfirst.report.coverage.folder import check_results_folder

    settings = Settings(
        alpha=arguments.alpha,
        beta=arguments.beta,
        budget=arguments.budget,
        landmarks=arguments.landmarks,
    )
    folder, sources = Path(arguments.out), sources_from(arguments)
    check_results_folder(folder, sources.files)
    coverage = coverage_of(sources, settings, arguments.pool, arguments.pool_probabilities)
    coverage.save(folder)
    print(coverage.summary)
    print(f"See {folder / 'report.html'}")
    return 0
