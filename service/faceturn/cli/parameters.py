"""Command-line options made from the declarations that HTTP and Python use."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from faceturn.cli.errors import plain_errors
from faceturn.options import Options
from faceturn.settings import EngineSettings

Command = Callable[..., None]

_SETTINGS_PANEL = "Settings, each also a FACETURN_* variable"


def takes(
    options: type[Options] | None = None, settings: type[EngineSettings] = EngineSettings
) -> Callable[[Command], Command]:
    """Give a command a flag for each declared field, and pass it `options` and `settings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(context: typer.Context, **values: Any) -> None:
            def typed(declared: type[BaseModel]) -> dict[str, Any]:
                flags = {name: values.pop(name) for name in declared.model_fields}
                return {name: value for name, value in flags.items() if _was_typed(context, name)}

            with plain_errors():
                with _usage_errors(settings):
                    values["settings"] = settings.from_environment(**typed(settings))
                    if options:
                        values["options"] = options(**typed(options))
                command(**values)

        own = inspect.signature(command).parameters.values()
        parameters = [
            inspect.Parameter(
                "context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context
            ),
            *(each for each in own if each.name not in ("options", "settings")),
            *(_flags(options) if options else ()),
            *_flags(settings, _SETTINGS_PANEL),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


@contextmanager
def _usage_errors(settings: type[EngineSettings]) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        variable = [f"FACETURN_{name.upper()}"] if name in settings.model_fields else []
        raise typer.BadParameter(f"{first['msg']}.", param_hint=[_flag(name), *variable]) from None


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _flags(declared: type[BaseModel], panel: str | None = None) -> Iterator[inspect.Parameter]:
    for name, field in declared.model_fields.items():
        option = typer.Option(_flag(name), help=_help(field), rich_help_panel=panel)
        yield inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[field.annotation, option],
        )


def _help(field: FieldInfo) -> str:
    low = [f" From {rule.ge}" for rule in field.metadata if hasattr(rule, "ge")]
    high = [f" to {rule.le}" for rule in field.metadata if hasattr(rule, "le")]
    return "".join([field.description or "", *low, *high, "." * bool(low)])
