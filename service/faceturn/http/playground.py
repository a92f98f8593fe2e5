"""The pages at `/` and `/docs`, and the files that they load."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from faceturn.http.middleware import STATIC

FILES = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'self'; img-src 'self' blob:; media-src blob:; base-uri 'none'; "
    "frame-ancestors 'none'"
)


def add_playground(app: FastAPI) -> None:
    # The Windows registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("image/webp", ".webp")  # Python knows it only from 3.13.
    app.mount(STATIC, StaticFiles(directory=FILES))

    @app.get("/", include_in_schema=False)
    async def playground() -> FileResponse:
        return FileResponse(FILES / "index.html", headers={"Content-Security-Policy": _POLICY})

    @app.get("/docs", include_in_schema=False)
    async def reference() -> FileResponse:
        return FileResponse(FILES / "docs" / "index.html")
