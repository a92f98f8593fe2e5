"""How every command ends on an error that the user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from faceturn.errors import FaceturnError


@contextmanager
def plain_errors() -> Iterator[None]:
    """One line on standard error and status 1, with no traceback."""
    try:
        yield
    except (FaceturnError, OSError) as error:
        typer.echo(f"Error: {_in_words(error)}", err=True)
        raise typer.Exit(1) from error


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)
