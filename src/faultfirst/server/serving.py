"""Open a folder for labelling, and listen on this machine's loopback."""

import errno
import logging
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import waitress
from filelock import FileLock, Timeout

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.results.gate_state import STATE_FILE
from faultfirst.files.results.saved_pool import POOL_FILE
from faultfirst.server.app import MAX_REQUEST_BYTES, create_app
from faultfirst.server.exhibits import OwnInputs, StandIns
from faultfirst.server.gate_job import GateJob
from faultfirst.server.job import Job
from faultfirst.server.ranking_job import RankingJob
from faultfirst.server.sitting import Sitting

# A browser keeps unsent answers by port, so the same one is used whenever it is free.
_USUAL_PORT = 8642
_LOOPBACK = "127.0.0.1"
_LOCK_FILE = ".labelling.lock"


@dataclass(frozen=True, kw_only=True)
class Options:
    port: int | None = None
    inputs: str | None = None  # Where they are now, if they have moved.
    text_column: str | None = None
    show: Path | None = None
    show_column: str | None = None
    threads: int = 1


@dataclass(frozen=True)
class Listening:
    address: str
    sitting: Sitting
    server: Any  # Its `run` answers requests until Ctrl-C.


@contextmanager
def listening(folder: Path, options: Options) -> Iterator[Listening]:
    if not folder.is_dir():
        raise FaultfirstError(
            f"{folder} is no folder. Give the --out of rank, estimate or compare."
        )
    job = _job_in(folder, options)
    shown = StandIns(job.pool, options.show, options.show_column) if options.show else None
    with _alone_in(folder), _bound(options.port) as listener:
        sitting, token = Sitting(job), secrets.token_urlsafe(24)
        app = create_app(sitting, shown or OwnInputs(job.pool), token)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Pictures come in bursts.
        # A browser opens six connections, so an answer never waits for a thread.
        server = waitress.create_server(
            app, sockets=[listener], threads=8, max_request_body_size=MAX_REQUEST_BYTES
        )
        try:
            address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
            yield Listening(address, sitting, server)
        finally:
            sitting.close()


def _job_in(folder: Path, options: Options) -> Job:
    written = [file for name in (POOL_FILE, STATE_FILE) if (file := folder / name).is_file()]
    if not written:
        raise FaultfirstError(
            f"{folder} holds nothing that label can go on from. Give the --out of rank, estimate "
            "or compare. If an earlier version wrote it, run that command again; its labels stay."
        )
    is_gate = max(written, key=lambda file: file.stat().st_mtime).name == STATE_FILE
    job = GateJob(folder) if is_gate else RankingJob(folder, options.threads)
    if options.show is None or options.inputs is not None:
        job.open_inputs(options.inputs, options.text_column)
    if job.pool.inputs is None and options.show is None:
        job.pool.remarks.warn("The page has only ids to show. Give --inputs or --show.")
    return job


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / _LOCK_FILE).acquire(blocking=False)
    except Timeout as error:
        raise FaultfirstError(
            f"Another faultfirst label is serving {folder}. Use its address, or stop it."
        ) from error
    with held:
        yield


def _bound(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _bound(0)
        raise FaultfirstError(f"Port {port} is in use or barred. Give another --port.") from error
