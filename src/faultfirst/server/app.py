"""The HTTP side. A request names an input by its row, so no other file can be asked for."""

import hashlib
import io
import re
import secrets
from typing import Any

import numpy as np
from flask import Flask, Response, abort, jsonify, request, send_file
from werkzeug.exceptions import BadRequest, HTTPException

from faultfirst.core.errors import FaultfirstError
from faultfirst.report.labelling.cards import Card
from faultfirst.report.labelling.marks import marks_by_id
from faultfirst.report.labelling.vocabulary import Label, vocabulary
from faultfirst.report.page import render
from faultfirst.server.exhibits import Exhibits
from faultfirst.server.sitting import Answer, Sitting

MAX_REQUEST_BYTES = 2**18

_MOST_CARDS = 500
_TELLING_ROWS = 20
_SMALL_SIDE, _LARGE_SIDE = 128, 1024  # A picture's longer side is at most twice this.
_UNWRITABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src 'self' data:; "
    "media-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)


def create_app(sitting: Sitting, exhibits: Exhibits, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]  # On any port: a tunnel has its own.
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    job, count, scope = sitting.job, len(sitting.pool), _scope(sitting)

    def complete(card: Card) -> Card:
        return card | exhibits.described(card["row"])

    @app.before_request
    def admit() -> None:
        if request.headers.get("Origin", own := f"http://{request.host}") != own:
            abort(403, "Only the labelling page itself may ask.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that faultfirst label printed last.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", "default-src 'none'")
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        is_media = request.endpoint == "media" and response.status_code < 400
        response.headers["Cache-Control"] = "private, max-age=3600" if is_media else "no-store"
        return response

    @app.get("/")
    def page() -> Response:
        nonce, words = secrets.token_urlsafe(), vocabulary(sitting.pool)
        html = render(
            "labelling/live.html",
            heading=job.heading,
            warnings=job.pool.remarks.warnings,
            views={"next": "Up next"},
            sheet=job.sheet,
            data=words | {"isLive": True, "hidesAnswers": job.hides_answers, "scope": scope},
            nonce=nonce,
        )
        return Response(html, headers={"Content-Security-Policy": _POLICY.format(nonce)})

    @app.post("/exchange")
    def exchange() -> Response:
        match request.get_json():
            case {"answers": list(given), "since": int() | None as since, "count": int(wanted)}:
                answers = [_answer(one, count) for one in given]
                reply = sitting.exchange(answers, since, max(0, min(wanted, _MOST_CARDS)))
            case _:
                abort(400, "This is not what the labelling page sends.")
        for conflict in reply["conflicts"]:
            conflict["card"] = complete(conflict["card"])
        return jsonify(reply | {"next": list(map(complete, reply["next"]))})

    @app.get("/answered")
    def answered() -> Response:
        return jsonify(list(map(complete, sitting.answered(request.args.get("query", "")))))

    @app.get("/media/<int:row>")
    def media(row: int) -> Response:
        side = _SMALL_SIDE if "small" in request.args else _LARGE_SIDE
        if row >= count or (found := exhibits.media(row, side)) is None:
            abort(404, "This input has no picture or sound that can be read.")
        content = io.BytesIO(found.content) if isinstance(found.content, bytes) else found.content
        return send_file(content, found.type)

    @app.get("/labels.csv")
    def labels() -> Response:
        content = io.BytesIO(sitting.sheet.text.encode())
        return send_file(content, "text/csv", as_attachment=True, download_name="labels.csv")

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[Response, int]:
        return jsonify(error=error.description), error.code or 500

    @app.errorhandler(FaultfirstError)
    def explain(error: FaultfirstError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 422

    @app.errorhandler(OSError)
    def own_up(error: OSError) -> tuple[Response, int]:
        return jsonify(error=f"Nothing can be saved in {job.sheet}: {error.strerror}."), 507

    return app


def _answer(given: Any, count: int) -> Answer:
    match given:
        case {"row": int(row), "label": label, "was": was} if 0 <= row < count:
            return Answer(int(row), _label(label), _label(was))
    raise BadRequest("This is no answer for an input of this run.")


def _label(given: Any) -> Label:
    if isinstance(given, list) and all(type(index) is int for index in given):
        return sorted(set(given))
    if given is None or (isinstance(given, str) and not _UNWRITABLE.search(given)):
        return given
    raise BadRequest("This is no label.")


def _scope(sitting: Sitting) -> str:
    """Answers that wait in a browser go only to a server with the same rows and classes."""
    pool = sitting.job.pool
    sample = np.linspace(0, len(pool) - 1, _TELLING_ROWS).astype(np.int64)
    inputs = len(pool), pool.ids.names, marks_by_id(pool, sample, sample[:0])
    facts = sitting.sheet.path.resolve(), inputs, vocabulary(pool)["written"]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
