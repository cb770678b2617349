import hashlib

import pytest

from faultfirst.core.errors import FaultfirstError
from faultfirst.study.datasets.download import download

CONTENT = b"pixels" * 1000
CHECKSUM = f"md5:{hashlib.md5(CONTENT).hexdigest()}"


def test_a_whole_download_gets_its_name(file_server, tmp_path):
    download(file_server.offer("good", CONTENT), tmp_path / "set.gz", CHECKSUM)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]


@pytest.mark.parametrize(
    ("content", "announced_length"),
    [(CONTENT[:100], len(CONTENT)), (CONTENT[:100], 100), (CONTENT.upper(), len(CONTENT))],
    ids=["connection lost", "short file", "corrupt"],
)
def test_a_bad_download_leaves_nothing(content, announced_length, file_server, tmp_path):
    url = file_server.offer("bad", content, announced_length)
    with pytest.raises(FaultfirstError, match=r"/bad.*set\.gz"):
        download(url, tmp_path / "set.gz", CHECKSUM)
    assert not list(tmp_path.iterdir())


def test_a_missing_file_is_reported(file_server, tmp_path):
    with pytest.raises(FaultfirstError, match="404"):
        download(f"{file_server.url}/absent", tmp_path / "set.gz", CHECKSUM)
