"""The operations on files."""

import io
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, cast, get_args

import typer

from faceturn.choices import ClipFormat, MorphFormat, StillFormat
from faceturn.cli.parameters import takes
from faceturn.errors import InvalidParameter
from faceturn.files import replacing
from faceturn.options import (
    AnimateOptions,
    DrawOptions,
    FrontalizeOptions,
    InterpolateOptions,
    ReenactOptions,
)
from faceturn.scheduling.process import loading, tune_process
from faceturn.settings import EngineSettings

if TYPE_CHECKING:
    from faceturn.pipeline.engine import Engine

Source = Annotated[Path, typer.Argument(help="A photo of the person.")]
Driver = Annotated[
    Path | None, typer.Argument(help="A photo of the pose; optional with an angle or a control.")
]
Out = Annotated[Path, typer.Option("--out", "-o", help="The result; its suffix sets the format.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the result's file if it exists.")]

_SUFFIXES = {"jpeg": (".jpg", ".jpeg"), "strip": (".png",)}


@takes(ReenactOptions)
def reenact(
    source: Source,
    driver: Driver = None,
    *,
    out: Out,
    force: Force = False,
    options: ReenactOptions,
    settings: EngineSettings,
) -> None:
    """Give a face the pose and expression of another, or turn it to the angles given."""
    _draw(
        settings, _for_file(out, force, options, StillFormat, source, driver), out, source, driver
    )


@takes(InterpolateOptions)
def interpolate(
    source: Source,
    driver: Driver = None,
    *,
    out: Out,
    force: Force = False,
    options: InterpolateOptions,
    settings: EngineSettings,
) -> None:
    """Turn a face step by step, as an animation or as frames."""
    _draw(
        settings, _for_file(out, force, options, MorphFormat, source, driver), out, source, driver
    )


@takes(AnimateOptions)
def animate(
    source: Source,
    driver: Annotated[Path, typer.Argument(help="A video, a GIF or a WebP, of any length.")],
    *,
    out: Out,
    force: Force = False,
    options: AnimateOptions,
    settings: EngineSettings,
) -> None:
    """Make a face move as the face in a clip does, with that clip's timing and sound."""
    options = _for_file(out, force, options, ClipFormat, source, driver)
    engine = load_engine(settings)
    with _writing(out) as file, _frames_shown() as progress:
        engine.write_clip(file, options, source, driver, progress=progress)


@takes(FrontalizeOptions)
def frontalize(
    source: Source,
    *,
    out: Out,
    force: Force = False,
    options: FrontalizeOptions,
    settings: EngineSettings,
) -> None:
    """Draw a face as seen from the front."""
    _draw(settings, _for_file(out, force, options, StillFormat, source), out, source)


@takes()
def analyze(source: Source, *, settings: EngineSettings) -> None:
    """Print each face's box, pose and landmarks as JSON."""
    typer.echo(json.dumps(asdict(load_engine(settings, draws=False).analyze(source))))


def load_engine(settings: EngineSettings, *, draws: bool = True) -> "Engine":
    with loading(), ThreadPoolExecutor(1) as beside:
        tune_process(settings)
        from faceturn.geometry.cubic import start_numba
        from faceturn.pipeline.engine import Engine

        if draws:
            beside.submit(start_numba)
        return Engine(settings)


def _draw(
    settings: EngineSettings,
    options: DrawOptions,
    out: Path,
    source: Path,
    driver: Path | None = None,
) -> None:
    content = load_engine(settings).draw(options, source, driver).encode()
    with _writing(out) as file:
        file.write(content)


@contextmanager
def _writing(out: Path) -> Iterator[BinaryIO]:
    if out.is_file() or not out.exists():
        with replacing(out.resolve()) as file:
            yield cast(BinaryIO, file)
        return
    # A pipe or a device, such as /dev/stdout, can neither seek nor be replaced.
    yield (buffer := io.BytesIO())
    out.write_bytes(buffer.getbuffer())


@contextmanager
def _frames_shown() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal. A log gets a line for each tenth."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Frames", total=None)

        def show(done: int, count: int) -> None:
            bar.update(task, completed=done, total=count)
            if bar.disable and 10 * done // count > 10 * (done - 1) // count:
                typer.echo(f"{done} of {count} frames", err=True)

        yield show


def _for_file[Written: DrawOptions | AnimateOptions](
    out: Path, force: bool, options: Written, formats: Any, *photos: Path | None
) -> Written:
    """Check the result's path before any work is done, and read the format from it."""
    if out.is_dir():
        raise IsADirectoryError(f"{out} is a folder. Name the result's file.")
    if out.is_file() and any(photo and out.samefile(photo) for photo in photos):
        raise FileExistsError(f"{out} is one of the files to read. Choose another name.")
    if out.is_file() and not force:
        raise FileExistsError(f"{out} exists. Choose another name, or add --force to replace it.")
    if not out.parent.is_dir():
        raise FileNotFoundError(f"The folder {out.parent} does not exist. Make it first.")
    by_suffix = {s: name for name in get_args(formats) for s in _SUFFIXES.get(name, [f".{name}"])}
    if not out.suffix:
        return options
    format = by_suffix.get(out.suffix.lower())
    asked = options.format if "format" in options.model_fields_set else None
    if format is None or asked not in (None, format):
        suffixes = [suffix for suffix, name in by_suffix.items() if asked in (None, name)]
        raise InvalidParameter(f"End the name of {out} in {' or '.join(suffixes)}.", "format")
    return cast(Written, options.model_copy(update={"format": format}))
