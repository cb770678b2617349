from types import SimpleNamespace

import pytest

from faultfirst.cli.main import main
from faultfirst.inputs import cache


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_usual_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        try:
            returned = main([*line.split(), *map(str, more)])
        except SystemExit as exit:
            returned = exit.code
        out, err = capsys.readouterr()
        assert returned == status, err
        return SimpleNamespace(out=out, err=err)

    return run
