import shutil

import pytest

pytest.register_assert_rewrite("release.released")

from release.released import STORED  # noqa: E402


@pytest.fixture(scope="session")
def then(tmp_path_factory):
    """The tool's files as the release left them. Only to be read."""
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(STORED / "tool.zip", folder)
    return folder


@pytest.fixture
def now(then, tmp_path, monkeypatch):
    """A copy of them, as the working directory."""
    monkeypatch.chdir(shutil.copytree(then, tmp_path / "now"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "now"


@pytest.fixture
def private_cache():
    """Turns the suite's own off: the cache's usual place is pinned too, and `now` moves it."""
