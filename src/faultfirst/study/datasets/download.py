"""Fetches a dataset's file. Only a whole, verified file ever gets its name."""

import http.client
import shutil
import urllib.request
from pathlib import Path

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.storage import atomic_path
from faultfirst.study.datasets.checksums import checksum, kind_of

_TIMEOUT_SECONDS = 60


def download(url: str, target: Path, expected_checksum: str) -> None:
    remedy = f"Run again, or fetch it yourself and put it in data_dir as {target.name}."
    request = urllib.request.Request(url, headers={"User-Agent": "faultfirst"})
    with atomic_path(target) as partial:
        try:
            with (
                urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response,
                partial.open("wb") as file,
            ):
                shutil.copyfileobj(response, file)
        except (OSError, http.client.HTTPException) as error:
            raise FaultfirstError(f"Could not download {url}: {error}. {remedy}") from error
        found = checksum(partial, kind_of(expected_checksum))
        if found != expected_checksum:
            raise FaultfirstError(
                f"The download of {url} is cut off or corrupt: its checksum is {found}, "
                f"not {expected_checksum}. {remedy}"
            )
