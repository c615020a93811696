"""The live page's HTTP server. Every path starts with a random token. A GET reads, and a POST is an action."""

import gc
import hmac
import secrets
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl

import orjson

from ralph_mem.formats.render import json_text, printable
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.errors import ConflictError, InvalidInputError, NotFoundError, RalphMemError, Warn
from ralph_mem.model.limits import MAX_TEXT_BYTES
from ralph_mem.model.secrets import masked
from ralph_mem.review import page
from ralph_mem.review.page_data import encode, memory_json
from ralph_mem.serve.actions import Actions, ChangedError

_HOST = "127.0.0.1"
# The longest text, with room for JSON's escapes.
_MAX_BODY_BYTES = 4 * MAX_TEXT_BYTES
_MAX_DIGITS = 9
# SQLite gives up the interpreter's lock at every row. By default a search would wait 5 ms each time for a slow request.
_SWITCH_SECONDS = 0.0002
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_STATUSES = {
    InvalidInputError: HTTPStatus.BAD_REQUEST,
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
}


class _RefusedError(RalphMemError):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def serve(root: Path, scope: str | None, on_ready: Callable[[str], None], warn: Warn) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` is given the page's address."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()  # Unlike most commands, this one runs for long.
    sys.setswitchinterval(_SWITCH_SECONDS)
    with _Server(root, scope, warn) as server:
        with suppress(KeyboardInterrupt):
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.default_int_handler)
            on_ready(f"http://{server.host}/{server.token}/")
            server.serve_forever()
        # An action that has begun is finished, and no other starts.
        server.acting.acquire()


class _Server(ThreadingTCPServer):
    """Not an `HTTPServer`, which would look up this machine's name."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, root: Path, scope: str | None, warn: Warn) -> None:
        super().__init__((_HOST, 0), _Handler)
        self.host = f"{_HOST}:{self.server_address[1]}"
        self.token = secrets.token_urlsafe(24)
        self.scope = scope
        # Every request reads the files again, and would repeat their warnings.
        self.workspace = MaskedWorkspace(root, on_warning=cache(warn))
        self.page, self.policy = page.render(None)
        self.acting = threading.Lock()

    def handle_error(self, *_: object) -> None:
        """A browser may hang up at any time. Any other error is in the answer."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        self._answer(self._read)

    def do_POST(self) -> None:
        self._answer(self._act)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """For what is not HTTP, or is another method."""
        self._send(code, encode({"error": f"{HTTPStatus(code).phrase}. The page takes GET and POST."}))

    def log_message(self, *_: object) -> None:
        """A request's line holds the token."""

    def _answer(self, respond: Callable[[str, dict[str, str]], bytes]) -> None:
        try:
            path, _, query = self.path.partition("?")
            token, slash, name = path.removeprefix("/").partition("/")
            self._check_sender(token if slash else "")
            body = respond(name, dict(parse_qsl(query)))
            self._send(HTTPStatus.OK, body, "application/json" if name else "text/html")
        except _RefusedError as error:
            self._send(error.status, encode({"error": str(error)}))
        except ChangedError as error:
            self._send(HTTPStatus.CONFLICT, encode({"error": str(error), "memory": memory_json(error.memory)}))
        except Exception as error:
            statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
            is_known = isinstance(error, RalphMemError | OSError)
            message = str(error) if is_known else f"{error!r}. This is a bug in ralph-mem."
            self._send(next(statuses, HTTPStatus.INTERNAL_SERVER_ERROR), encode({"error": masked(message)}))

    def _check_sender(self, token: str) -> None:
        """Any web site can send requests to loopback, and can point a name of its own at it."""
        origin = f"http://{self.server.host}"
        if self.headers.get_all("Host") != [self.server.host]:
            raise _RefusedError(HTTPStatus.FORBIDDEN, f"The Host must be {self.server.host}.")
        if self.headers.get_all("Origin", [origin]) != [origin]:
            raise _RefusedError(HTTPStatus.FORBIDDEN, "A request from another Origin is refused.")
        if not hmac.compare_digest(token.encode(), self.server.token.encode()):
            raise _RefusedError(HTTPStatus.FORBIDDEN, "The token is wrong. Use the address that `view` printed.")

    def _read(self, name: str, query: dict[str, str]) -> bytes:
        workspace, own_scope = self.server.workspace, self.server.scope
        if not name:
            return self.server.page
        scope = query.get("scope", own_scope)
        if own_scope not in (None, scope):
            raise InvalidInputError(f"This page has only the {own_scope} scope.")
        if name != "search":
            return workspace.view_part(name, query.get("id"), scope=scope)
        limit = _parse_count("limit", query.get("limit", "10"))
        types, tags = query.get("type", ""), query.get("tag", "")
        hits = workspace.search(query.get("q", ""), limit, types=types, tags=tags, scope=scope)
        return encode([memory_json(hit.memory) for hit in hits])

    def _act(self, name: str, _query: dict[str, str]) -> bytes:
        length = _parse_count("Content-Length", self.headers.get("Content-Length", ""))
        if length > _MAX_BODY_BYTES:
            raise _RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The request is over {_MAX_BODY_BYTES} bytes.")
        body = self.rfile.read(length)
        if self.headers.get_content_type() != "application/json":
            raise _RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "The Content-Type must be application/json.")
        try:
            request = orjson.loads(body)
        except orjson.JSONDecodeError:
            raise InvalidInputError("The request is not valid JSON.") from None
        remarks: list[str] = []
        workspace = MaskedWorkspace(self.server.workspace.root, on_warning=remarks.append, on_notice=remarks.append)
        with self.server.acting:
            done = Actions(workspace, self.server.scope).run(name, request)
        shown = orjson.loads(encode(done.memory and memory_json(done.memory)))
        # The request that undoes it is never shown, and must keep its text as it was stored.
        answer = {"memory": shown, "undo": done.undo, "remarks": list(map(printable, dict.fromkeys(remarks)))}
        return json_text(answer).encode()

    def _send(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.send_response_only(status)
        headers = {
            "Content-Type": f"{content_type}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Content-Security-Policy": f"{self.server.policy}; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _parse_count(name: str, text: str) -> int:
    if not text.isdecimal() or len(text) > _MAX_DIGITS:
        raise InvalidInputError(f"{name} must be a whole number of at most {_MAX_DIGITS} digits.")
    return int(text)
