"""Reading multipart forms into memory.

Starlette's reader spools uploads to disk, has no limit for each file, and takes a body that stops
short for a whole one.
"""

import asyncio
import io
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import Request

from faceturn.errors import InvalidParameter, MalformedRequest, TooLarge, UploadTimeout
from faceturn.http.transfers import Pace
from faceturn.imaging.decode import too_many_bytes
from faceturn.settings import ServerSettings

_MAX_FIELD_BYTES = 256
_MAX_PARTS = 32
_FRAMING_BYTES = 64 * 1024


@dataclass
class Form:
    """An empty field counts as absent, because that is how browsers send an unfilled one."""

    files: dict[str, bytes] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)


async def read_form(
    request: Request,
    files: Collection[str],
    settings: ServerSettings,
    charge: Callable[[int], None],
    clips: Collection[str] = (),
) -> Form:
    """`charge` is told of each piece of the body before it is kept, and may refuse it.

    The `clips` among the files are needed, and have a limit of their own.
    """
    if name := next(iter(request.query_params), None):
        raise InvalidParameter("Send options as form fields, not in the URL.", name[:64])
    limits = dict.fromkeys(files, settings.max_bytes) | dict.fromkeys(
        clips, settings.max_clip_bytes
    )
    room = sum(limits.values()) + _FRAMING_BYTES
    of_clip = f", and the clip {settings.max_clip_bytes:,}" if clips else ""
    too_large = TooLarge(
        f"Each picture may have up to {settings.max_bytes:,} bytes{of_clip}. Send less."
    )
    if int(request.headers.get("content-length", 0)) > room:
        raise too_large
    parts = _Parts(limits)
    pieces, pace = request.stream(), Pace(settings.upload_timeout)
    try:
        parser = parts.parser(_boundary(request))
        while True:
            async with asyncio.timeout(pace.seconds_left):
                piece = await anext(pieces)
            if not piece:
                break
            if (room := room - len(piece)) < 0:
                raise too_large
            charge(len(piece))
            pace.moved(len(piece))
            parser.write(piece)
    except TimeoutError:
        raise UploadTimeout("The upload stalled or was too slow. Send it again.") from None
    except FormParserError:
        raise MalformedRequest("The body is not valid multipart/form-data.") from None
    finally:
        form = parts.close()
    if not parts.ended:
        raise MalformedRequest("The body ends before its closing boundary. Send it again.")
    for name in ("source", *clips):
        if name not in form.files:
            raise _not_a_file(name, "clip.mp4" if name in clips else "photo.jpg")
    return form


def _boundary(request: Request) -> bytes:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind.lower() == b"multipart/form-data" and parameters.get(b"boundary"):
        return parameters[b"boundary"]
    # HTTP clients send these two when they are given no file.
    if kind in (b"", b"application/x-www-form-urlencoded"):
        raise _not_a_file("source")
    raise MalformedRequest("Send multipart/form-data with a boundary, as `curl -F` does.")


def _not_a_file(name: str, example: str = "photo.jpg") -> InvalidParameter:
    return InvalidParameter(f"Send {name} as a file, as in `curl -F {name}=@{example}`.", name)


class _Parts:
    def __init__(self, files: Mapping[str, int]) -> None:
        """`files` gives the most bytes of each."""
        self.ended = False
        self._files = files
        self._form = Form()
        self._seen: set[str] = set()
        self._begin()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin,
                "on_header_field": lambda data, i, j: self._header.extend(data[i:j]),
                "on_header_value": lambda data, i, j: self._value.extend(data[i:j]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._end_headers,
                "on_part_data": self._add,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def close(self) -> Form:
        """Let go of the uploads now: a parser's callbacks would keep them until a collection."""
        self._begin()
        form, self._form = self._form, Form()
        return form

    def _begin(self) -> None:
        self._header, self._value = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._content = io.BytesIO()

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._header, self._value = bytearray(), bytearray()

    def _end_headers(self) -> None:
        if b"name" not in self._disposition:
            raise MalformedRequest("Give each part a Content-Disposition with a name.")
        self._name = self._disposition[b"name"][:64].decode(errors="replace")
        if self._name in self._seen:
            raise InvalidParameter(f"Send {self._name!r} only once.", self._name)
        if len(self._seen) == _MAX_PARTS:
            raise InvalidParameter("There are more fields than any route takes.", self._name)
        self._seen.add(self._name)

    def _add(self, data: bytes, start: int, end: int) -> None:
        size = self._content.tell() + end - start
        if self._name in self._files and size > self._files[self._name]:
            raise too_many_bytes(self._name, self._files[self._name])
        if self._name not in self._files and size > _MAX_FIELD_BYTES:
            files = " and ".join(self._files)
            raise InvalidParameter(
                f"{self._name!r} is too long for an option. The files here are {files}.", self._name
            )
        self._content.write(memoryview(data)[start:end])

    def _end_part(self) -> None:
        content = self._content.getvalue()
        is_file = bool(self._disposition.get(b"filename")) or len(content) > _MAX_FIELD_BYTES
        if self._name in self._files and is_file:
            self._form.files[self._name] = content
        elif self._name in self._files and content:
            raise _not_a_file(self._name)
        elif content:
            self._form.fields[self._name] = content.decode(errors="replace")

    def _end(self) -> None:
        self.ended = True
