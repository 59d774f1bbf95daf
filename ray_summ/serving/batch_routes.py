"""/v1/batches"""

import asyncio
import io
import json
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from ray_summ.controls import Controls
from ray_summ.corpora.formats import READERS
from ray_summ.errors import UserError
from ray_summ.serving.batch_store import ID, BatchStore
from ray_summ.serving.schemas import Batch, BatchOptions, InlineBatch, Steering, UploadOptions
from ray_summ.serving.settings import HostedModel

BatchId = Annotated[str, Path(pattern=ID)]
Choose = Callable[[str | None, Controls], HostedModel]


def batch_routes(batches: Any, store: BatchStore, choose: Choose) -> APIRouter:
    """`batches` is the batch deployment's handle."""
    router = APIRouter(prefix="/v1/batches", tags=["batches"])

    async def found(response: Any) -> Batch:
        if (batch := await response) is None:
            raise HTTPException(404, "There is no such batch. It may have expired.")
        return batch

    async def add(asked: BatchOptions, columns: dict[str, str], file: IO[bytes], suffix: str) -> Batch:
        options = asked.model_dump(exclude={"model", "documents"}, exclude_none=True) | columns
        controls = asked.controls()
        hosted = choose(asked.model, Controls(query="any") if "query_column" in options else controls)
        if not (batch_id := await batches.reserve.remote(hosted.name, options)):
            raise HTTPException(429, "The service holds as many batches as it may: delete one, or wait.")
        try:
            await asyncio.to_thread(store.receive, batch_id, file, suffix)
            return await found(batches.start.remote(batch_id))
        except Exception:
            await asyncio.to_thread(store.delete, batch_id)  # it may have been deleted while it was received
            await batches.delete.remote(batch_id)
            raise

    @router.post("", status_code=202, openapi_extra={"requestBody": _bodies()})
    async def create(request: Request) -> Batch:
        """Queue an uploaded file, uncompressed, in any format that `ray-summ batch` reads, or inline documents."""
        if not request.headers.get("content-type", "").startswith("multipart/"):
            return await add(*await asyncio.to_thread(_inline, await request.body()), ".jsonl")
        async with request.form(max_files=1, max_fields=32) as form:
            if not isinstance(file := form.get("file"), UploadFile):
                raise UserError("The form has no file: send it in a field called file.")
            # The client's name for it says its format, and nothing else.
            if (suffix := PurePosixPath((file.filename or "").lower()).suffix) not in READERS:
                raise UserError(f"The file's name must end in one of {', '.join(READERS)}.")
            fields = {name: value for name, value in form.items() if name != "file" and value != ""}
            return await add(UploadOptions.model_validate(fields), {}, file.file, suffix)

    @router.get("")
    async def list_batches() -> list[Batch]:
        return await batches.all.remote()

    @router.get("/{batch_id}")
    async def progress(batch_id: BatchId) -> Batch:
        return await found(batches.get.remote(batch_id))

    @router.get("/{batch_id}/results", response_class=StreamingResponse)
    async def results(batch_id: BatchId) -> StreamingResponse:
        """JSON Lines, in the input's order. A batch that failed or was cancelled gives the rows that it has."""
        if (await found(batches.get.remote(batch_id))).state in ("receiving", "queued", "running"):
            raise HTTPException(409, "The batch has not ended: wait for it, or cancel it.")
        return StreamingResponse(await asyncio.to_thread(store.results, batch_id), media_type="application/x-ndjson")

    @router.post("/{batch_id}/cancel")
    async def cancel(batch_id: BatchId) -> Batch:
        return await found(batches.cancel.remote(batch_id))

    @router.delete("/{batch_id}", status_code=204)
    async def delete(batch_id: BatchId) -> Response:
        """Cancel it, and delete its input and its results."""
        await found(batches.delete.remote(batch_id))
        return Response(status_code=204)

    return router


def _inline(body: bytes) -> tuple[InlineBatch, dict[str, str], IO[bytes]]:
    asked = InlineBatch.model_validate_json(body)
    used = [name for name in Steering.model_fields if any(getattr(row, name) for row in asked.documents)]
    rows = (
        {"id": row.id, "text": [turn.model_dump() for turn in row.turns] if row.turns else row.text}
        | {name: getattr(row, name) for name in used}
        for row in asked.documents
    )
    return asked, {f"{name}_column": name for name in used}, io.BytesIO("\n".join(map(json.dumps, rows)).encode())


def _bodies() -> dict[str, Any]:
    """FastAPI describes one kind of body a route, and this one takes two."""
    inline, form = InlineBatch.model_json_schema(), UploadOptions.model_json_schema()
    known = inline.pop("$defs")
    known["Document"]["properties"]["turns"]["anyOf"][0]["items"] = known["Turn"]
    inline["properties"]["documents"]["items"] = known["Document"]
    form |= {"properties": {"file": {"type": "string", "format": "binary"}} | form["properties"], "required": ["file"]}
    return {
        "required": True,
        "content": {"application/json": {"schema": inline}, "multipart/form-data": {"schema": form}},
    }
