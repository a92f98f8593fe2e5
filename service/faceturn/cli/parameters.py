"""Command-line options made from the declarations that HTTP and Python use."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from faceturn.cli.errors import plain_errors
from faceturn.options import declared
from faceturn.settings import EngineSettings

Command = Callable[..., None]


def takes(
    options: type | None = None, settings: type = EngineSettings
) -> Callable[[Command], Command]:
    """Fill a command's `options` (those given) and `settings` from the declared flags."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters.values()
        option_flags = _flags(options, is_setting=False) if options else []
        setting_flags = _flags(settings, is_setting=True)

        @wraps(command)
        def run(context: typer.Context, **values: Any) -> None:
            chosen = {flag.name: values.pop(flag.name) for flag in setting_flags}
            given = {flag.name: values.pop(flag.name) for flag in option_flags}
            if options:
                values["options"] = {n: v for n, v in given.items() if _was_typed(context, n)}
            with plain_errors():
                command(**values, settings=settings(**chosen))

        kept = [each for each in own if each.name not in ("options", "settings")]
        first = inspect.Parameter(
            "context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context
        )
        parameters = [first, *kept, *option_flags, *setting_flags]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _flags(declarations: type, *, is_setting: bool) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=getattr(declarations, name) if is_setting else option.default,
            annotation=Annotated[
                kind,
                typer.Option(
                    f"--{name.replace('_', '-')}",
                    help=option.help,
                    min=option.low,
                    max=option.high,
                    envvar=f"FACETURN_{name.upper()}" if is_setting else None,
                    rich_help_panel="Settings" if is_setting else None,
                ),
            ],
        )
        for name, (kind, option) in declared(declarations).items()
    ]
