"""Clears up after a local run that was killed, so that the same command simply goes on."""

import fcntl
import os
import socket
from contextlib import suppress
from pathlib import Path

_PRESENCE = Path(".snakemake/controller")
_LOCKS = Path(".snakemake/locks")


class Presence:
    """A file lock that each live controller and job in this folder shares, until it ends."""

    def __init__(self) -> None:
        _PRESENCE.parent.mkdir(exist_ok=True)
        self._descriptor = os.open(_PRESENCE, os.O_RDWR | os.O_CREAT, 0o666)

    def join(self, results: Path) -> bool:
        """Take a share of the lock. True if a dead run's leavings were removed first.

        A run on another host, or on a cluster, may be alive or have jobs that are. Those are left
        to `--unlock`.
        """
        recovered = False
        with suppress(OSError):  # Another process holds it, or the file system has no locks.
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locks = list(_LOCKS.glob("*.lock"))
            if locks and set(_PRESENCE.read_text().split()) == {_local_run()}:
                for path in [*locks, *results.rglob(".partial-*")]:
                    path.unlink()
                recovered = True
            if recovered or not locks:
                os.ftruncate(self._descriptor, 0)
        self.share()
        self.announce(is_local=True)  # Until its first job, a run is on no cluster.
        return recovered

    def share(self) -> None:
        with suppress(OSError):
            fcntl.flock(self._descriptor, fcntl.LOCK_SH)

    def announce(self, *, is_local: bool) -> None:
        with suppress(OSError), _PRESENCE.open("a") as file:
            print(_local_run() if is_local else "cluster", file=file)


def _local_run() -> str:
    return f"local@{socket.gethostname()}"
