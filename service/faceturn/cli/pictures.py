"""The four operations on files."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from faceturn.choices import MorphFormat, StillFormat
from faceturn.cli.parameters import takes
from faceturn.errors import InvalidParameter
from faceturn.files import write_atomically
from faceturn.options import (
    DrawOptions,
    FrontalizeOptions,
    InterpolateOptions,
    ReenactOptions,
)
from faceturn.scheduling.process import tune_process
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
    typer.echo(json.dumps(asdict(load_engine(settings).analyze(source))))


def load_engine(settings: EngineSettings) -> "Engine":
    tune_process(settings)
    from faceturn.pipeline.engine import Engine

    return Engine(settings)


def _draw(
    settings: EngineSettings,
    options: DrawOptions,
    out: Path,
    source: Path,
    driver: Path | None = None,
) -> None:
    content = load_engine(settings).draw(options, source, driver).encode()
    if out.exists() and not out.is_file():
        out.write_bytes(content)  # A pipe or a device, such as /dev/stdout, cannot be replaced.
        return
    write_atomically(out.resolve(), content)


def _for_file(
    out: Path, force: bool, options: DrawOptions, formats: Any, *photos: Path | None
) -> DrawOptions:
    """Check the result's path before any work is done, and read the format from it."""
    if out.is_dir():
        raise IsADirectoryError(f"{out} is a folder. Name the result's file.")
    if out.is_file() and any(photo and out.samefile(photo) for photo in photos):
        raise FileExistsError(f"{out} is one of the photos to read. Choose another name.")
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
    return options.model_copy(update={"format": format})
