"""The addresses under the token. They serve the page alone, and may change."""

from importlib.resources import files
from pathlib import PurePath

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from nearkin._checking.audit import check_accept
from nearkin._core.errors import InputError
from nearkin._core.wording import quoted, with_flags
from nearkin._embedding.pictures import thumbnail
from nearkin._labelling.dataset import positions
from nearkin._labelling.job import Labelling
from nearkin._labelling.workbench import Workbench
from nearkin._server import downloads
from nearkin._server.changes import apply_change
from nearkin._server.views import Views

#: A request's body may have so many bytes, which is a selection of a million rows.
MAX_REQUEST_BYTES = 2**23
#: One request may ask for the cells of so many rows, or search for so many letters.
_MOST_ROWS, _LONGEST_SEARCH = 200, 200
#: The sides of a picture in a list, alone, and filling the window.
_SIDES = {"small": 200, "large": 720, "full": 2000}
#: Stated here, since Windows may have other types on record for these endings.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_BYTES = "application/octet-stream"


def _row_number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InputError(f"{quoted(text)} is not a row's number.")
    return int(text)


class _Endpoints:
    """Starlette runs each in a thread, so that slow ones hold up no others."""

    def __init__(self, bench: Workbench[Labelling]) -> None:
        self._bench, self._views = bench, Views(bench)
        # Read now, so that no request ever names a file on disk.
        self._static = {
            file.name: (file.read_bytes(), _MEDIA_TYPES[suffix])
            for file in (files("nearkin._server") / "static").iterdir()
            if (suffix := PurePath(file.name).suffix) in _MEDIA_TYPES
        }

    def static(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in self._static:
            raise HTTPException(404)
        content, media_type = self._static[name]
        return Response(content, media_type=media_type)

    def table(self, request: Request) -> Response:
        return JSONResponse(self._views.table())

    def state(self, request: Request) -> Response:
        with self._bench.in_tab(request.query_params.get("tab")):
            state = self._bench.state()
        if request.query_params.get("after") == str(state.version):
            return Response(status_code=204)
        return JSONResponse(self._views.state(state))

    async def change(self, request: Request) -> Response:
        def change_and_answer(body: bytes) -> Response:
            with self._bench.in_tab(request.query_params.get("tab")):
                before = self._bench.state().ledger
                apply_change(self._bench, body)
                state = self._bench.state()
            changed = {"changed": state.ledger is not before}
            return JSONResponse(self._views.state(state) | changed)

        return await run_in_threadpool(change_and_answer, await request.body())

    def rows(self, request: Request) -> Response:
        if (text := request.query_params.get("search")) is not None:
            if len(text) > _LONGEST_SEARCH:
                raise InputError(f"Search for at most {_LONGEST_SEARCH} letters.")
            return JSONResponse(self._views.search(text))
        if len(numbers := request.query_params.getlist("row")) > _MOST_ROWS:
            raise InputError(f"Ask for at most {_MOST_ROWS} rows at a time.")
        return JSONResponse(self._views.rows([*map(_row_number, numbers)]))

    def row(self, request: Request) -> Response:
        return JSONResponse(self._views.row(_row_number(request.path_params["row"])))

    def history(self, request: Request) -> Response:
        first = _row_number(request.query_params.get("first", "0"))
        kind = request.query_params.get("kind", "answers")
        return JSONResponse(self._views.history(kind, first))

    def renamed(self, request: Request) -> Response:
        old, new = (request.query_params.get(name, "") for name in ("old", "new"))
        return JSONResponse(self._views.renamed(old, new))

    def picture(self, request: Request) -> Response:
        number = _row_number(request.path_params["row"])
        [row] = positions([number], self._bench.dataset.table)
        side = max(
            _SIDES[size] for size in _SIDES if size in {"small", *request.query_params}
        )
        # Drawn anew from the pixels, so a cell that names any other file gives nothing.
        if (content := thumbnail(self._views.cells.picture(row), side)) is None:
            raise HTTPException(404)
        headers = {"Cache-Control": "private, max-age=3600"}
        return Response(content, media_type="image/jpeg", headers=headers)

    def predictions(self, request: Request) -> Response:
        return Response(self._views.predictions(), media_type=_BYTES)

    def map(self, request: Request) -> Response:
        return Response(self._views.map(), media_type=_BYTES)

    def review(self, request: Request) -> Response:
        return JSONResponse(self._views.review(anew="anew" in request.query_params))

    def audit(self, request: Request) -> Response:
        return JSONResponse(self._views.audit())

    def audit_plan(self, request: Request) -> Response:
        percent = _row_number(request.query_params.get("percent", ""))
        check_accept(percent / 100)
        return JSONResponse(self._views.audit_plan(percent / 100))

    def verdict(self, request: Request) -> Response:
        return JSONResponse(self._views.verdict())

    def download(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in downloads.NAMES:
            raise HTTPException(404)
        job = self._bench.result()
        with self._views.slow_work:
            content = downloads.make_file(job, name)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(content, media_type=_BYTES, headers=headers)


def _mistake(request: Request, error: Exception) -> Response:
    message = with_flags(str(error)).encode(errors="replace")
    return PlainTextResponse(message, 400)


def _disk_failure(request: Request, error: Exception) -> Response:
    reason = getattr(error, "strerror", None) or error
    return PlainTextResponse(f"A file could not be written: {reason}.", 507)


def build_app(bench: Workbench[Labelling], token: str) -> Starlette:
    """Return the page's routes, under `token`. `Guard` must stand in front of them."""
    endpoints = _Endpoints(bench)
    api = [
        Route("/table", endpoints.table),
        Route("/state", endpoints.state),
        Route("/changes", endpoints.change, methods=["POST"]),
        Route("/rows", endpoints.rows),
        Route("/rows/{row}", endpoints.row),
        Route("/rows/{row}/picture", endpoints.picture),
        Route("/classes/renamed", endpoints.renamed),
        Route("/history", endpoints.history),
        Route("/predictions", endpoints.predictions),
        Route("/map", endpoints.map),
        Route("/review", endpoints.review),
        Route("/audit", endpoints.audit),
        Route("/audit/plan", endpoints.audit_plan),
        Route("/verdict", endpoints.verdict),
        Route("/downloads/{name}", endpoints.download),
    ]
    routes = [
        Route("/", endpoints.static),
        Route("/{name}", endpoints.static),
        Mount("/api", routes=api),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        exception_handlers={InputError: _mistake, OSError: _disk_failure},
        max_body_size=MAX_REQUEST_BYTES,
    )
