"""Fetches a dataset's file. Only a whole, verified file ever gets its name."""

from pathlib import Path

from faultfirst.core.errors import FaultfirstError
from faultfirst.study.datasets.checksums import checksum, kind_of
from faultfirst.study.datasets.layouts import layouts_of


def download(dataset: str, url: str, target: Path, expected_checksum: str) -> None:
    """Shows its progress, and goes on from where an earlier call was interrupted."""
    import gdown  # Snakemake's environment, which imports this module too, lacks it.

    target.parent.mkdir(parents=True, exist_ok=True)
    unverified = target.with_name(f"{target.name}.unverified")
    try:
        gdown.download(
            url,
            str(unverified),
            resume=True,
            timeout=60,
            use_cookies=False,
            user_agent="faultfirst",
        )
    except (OSError, gdown.DownloadError) as error:
        parts = list(target.parent.glob(f"{unverified.name}*.part"))
        if parts and "byte range" in str(error):  # The server cannot resume.
            for part in parts:
                part.unlink()
            download(dataset, url, target, expected_checksum)
            return
        obstacle = f"{url} could not be fetched ({error}). Run again to resume"
        raise not_at_hand(dataset, obstacle) from error
    if (found := checksum(unverified, kind_of(expected_checksum))) != expected_checksum:
        unverified.unlink()
        obstacle = f"{url} gave a file with the checksum {found}, not {expected_checksum}"
        raise not_at_hand(dataset, obstacle)
    unverified.replace(target)


def not_at_hand(dataset: str, obstacle: str) -> FaultfirstError:
    forms = "".join(f"\n  - {', '.join(layout.names)}" for layout in layouts_of(dataset))
    return FaultfirstError(
        f"The dataset '{dataset}' is not in data_dir, and {obstacle}. "
        "You can leave its subjects out with `--config subjects=PATTERN`, or pass "
        f"`--config data_dir=FOLDER` with one of these in the folder:{forms}"
    )
