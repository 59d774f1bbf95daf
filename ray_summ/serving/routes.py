"""The HTTP interface."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from ray.exceptions import RayError
from ray.serve.exceptions import BackPressureError, RayServeException
from starlette.exceptions import HTTPException

from ray_summ.controls import Controls
from ray_summ.errors import StorageError, UserError
from ray_summ.serving import schemas
from ray_summ.serving.batch_routes import batch_routes
from ray_summ.serving.batch_store import BatchStore
from ray_summ.serving.guard import Guard, Limits, problem
from ray_summ.serving.settings import HostedModel
from ray_summ.text.documents import make_document

PAGE = Path(__file__).parent / "page"
PAGE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
DEADLINE_SECONDS = 600
PROBLEMS = {
    400: "The body cannot be parsed.",
    401: "The API key is missing or wrong.",
    403: "No API key is set, and the request is not from this machine.",
    404: "There is no such model or batch.",
    409: "The batch has not ended.",
    413: "The body is too large.",
    422: "The text or the controls cannot be used.",
    429: "The queue is full. See Retry-After.",
    503: "A model or the storage is not ready. See Retry-After.",
}


def make_app(
    models: dict[str, tuple[HostedModel, Any]],
    batches: Any,
    store: BatchStore,
    limits: Limits,
    unready: Callable[[], Awaitable[list[str]]],
) -> FastAPI:
    """`models` has each one's handle, and `unready` names those with no running replica."""
    responses: Any = {status: {"model": schemas.Problem, "description": text} for status, text in PROBLEMS.items()}
    app = FastAPI(title="ray-summ", version="1", responses=responses, redoc_url=None, redirect_slashes=False)
    app.add_middleware(Guard, limits=limits)
    for kind in (
        HTTPException,
        RequestValidationError,
        ValidationError,
        UserError,
        RayError,
        RayServeException,
        OSError,
    ):
        app.add_exception_handler(kind, _explain)

    def choose(name: str | None, controls: Controls) -> HostedModel:
        if (name := name or next(iter(models))) not in models:
            raise HTTPException(404, f"That model is not served: choose {', '.join(models)}.")
        if controls.query and not (hosted := models[name][0]).takes_query:
            raise UserError(f"{hosted.name} takes no query here: leave it out.")
        return models[name][0]

    @app.post("/v1/summarize", response_model=schemas.Summarized, tags=["online"])
    async def summarize(asked: schemas.SummarizeRequest) -> Response:
        """Summarize one text. A query that the text does not touch gets `no_match` and an empty summary."""
        controls = asked.controls()
        handle = models[choose(asked.model, controls).name][1]
        response = handle.remote(asked.record(), controls)
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                summary = await response
        except (asyncio.CancelledError, TimeoutError):  # the client has hung up, or no replica has come
            response.cancel()
            raise
        if summary.error:
            return problem(500 if summary.error.startswith("internal") else 422, summary.error)
        return JSONResponse(summary.to_row(asked.id))

    @app.post("/v1/turns", tags=["online"])
    def turns(asked: schemas.Text) -> list[schemas.TurnSpan]:
        """Who says what in a text. Empty for prose."""
        found = make_document(asked.text).turns
        return [
            schemas.TurnSpan(speaker=turn.speaker, start=turn.start, end=turn.end) for turn in found if turn.speaker
        ]

    @app.get("/v1/models", tags=["online"])
    async def list_models() -> list[schemas.Model]:
        return [schemas.Model(**hosted.model_dump()) for hosted, _ in models.values()]

    @app.get("/healthz", tags=["operation"])
    async def health() -> dict[str, str]:
        """200 when every model has a running replica."""
        if limits.is_draining or await unready():
            raise HTTPException(503, "The service is not ready.")
        return {"status": "ready"}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": PAGE_POLICY})

    app.include_router(batch_routes(batches, store, choose))
    app.mount("/page", StaticFiles(directory=PAGE))
    if limits.key_digest:
        described = app.openapi()
        described["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"key": []}]
    return app


async def _explain(request: Request, error: Exception) -> Response:
    """One line, which never repeats the document or names the server's paths."""
    if isinstance(error, HTTPException):
        response = problem(error.status_code, str(error.detail))
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        place = ".".join(str(part)[:40] for part in first["loc"] if part != "body") or "body"
        return problem(422, f"{place}: {first['msg'].removeprefix('Value error, ')}")
    if isinstance(error, UserError) and not isinstance(error, StorageError | RayError):
        return problem(422, str(error))
    if isinstance(error, BackPressureError):
        return problem(429, "The model's queue is full: try again shortly.")
    return problem(503, "A replica or the storage failed: try again.")
