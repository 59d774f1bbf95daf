"""What every request passes before it is read: who may ask, how much they may send, and how many at once."""

import hashlib
import hmac
from collections import Counter
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RETRY_SECONDS = 2
UPLOADS_AT_ONCE = 4
PUBLIC = ("", "/", "/healthz", "/docs", "/openapi.json")
KINDS = {"/v1/summarize": "online", "/v1/batches": "upload"}  # each has its own places


def problem(status: int, error: str) -> JSONResponse:
    headers = {"Retry-After": str(RETRY_SECONDS)} if status in (429, 503) else {}
    headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"error": error.encode(errors="replace").decode()}, status, headers)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address((host or "").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@dataclass
class Limits:
    key_digest: bytes | None
    body_bytes: int
    upload_bytes: int
    queue: int
    in_hand: Counter[str] = field(default_factory=Counter)
    is_draining: bool = False


class Guard:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app, self.limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", "").rstrip("/"))
        if scope["type"] != "http" or path in PUBLIC or path.startswith("/page/"):
            await self.app(scope, receive, send)
            return
        limits, headers = self.limits, Headers(scope=scope)
        kind = KINDS.get(path, "other") if scope["method"] == "POST" else "other"
        is_file = kind == "upload" and headers.get("content-type", "").startswith("multipart/")
        # Inline documents are parsed in memory, and a file is not.
        most = limits.upload_bytes // (1 if is_file else 16) if kind == "upload" else limits.body_bytes
        too_large = f"The body exceeds {most:,} bytes: send less, or upload a file to /v1/batches."
        length, received = headers.get("content-length", ""), 0
        if refusal := self._stranger(scope, headers):
            await problem(*refusal)(scope, receive, send)
        elif length.isdigit() and int(length) > most:
            await problem(413, too_large)(scope, receive, send)
        elif limits.is_draining:
            await problem(503, "The service is shutting down.")(scope, receive, send)
        elif limits.in_hand[kind] >= (UPLOADS_AT_ONCE if kind == "upload" else limits.queue):
            await problem(429, "The queue is full: try again shortly.")(scope, receive, send)
        else:

            async def counted() -> Message:
                nonlocal received
                received += len((message := await receive()).get("body", b""))
                if received > most:
                    raise HTTPException(413, too_large)
                return message

            limits.in_hand[kind] += 1
            try:
                await self.app(scope, counted, send)
            finally:
                limits.in_hand[kind] -= 1

    def _stranger(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        if digest := self.limits.key_digest:
            scheme, _, key = headers.get("authorization", "").partition(" ")
            given = hashlib.sha256(key.strip().encode("latin-1")).digest()
            is_right = scheme.lower() == "bearer" and hmac.compare_digest(given, digest)
            return None if is_right else (401, "Send the API key, as Authorization: Bearer KEY.")
        # A page from another site can reach loopback through its visitor's browser, under its own name too.
        host = headers.get("host", "")
        try:
            is_local = is_loopback((scope.get("client") or [None])[0]) and is_loopback(urlsplit(f"//{host}").hostname)
            is_own_page = urlsplit(headers.get("origin", f"//{host}")).netloc == host
        except ValueError:
            is_local = is_own_page = False
        return None if is_local and is_own_page else (403, "With no API key set, only this machine is served.")
