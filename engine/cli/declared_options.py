"""Give a command the options that are declared beside their settings.

Loading those takes longer than some commands do, so it waits until the command is the one that runs.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from engine.core.options import Options, Setting

Command = Callable[..., int]
GIVEN = "given"


def for_reading() -> Options:
    from engine.service.imports.read_options import READ_OPTIONS

    return READ_OPTIONS


def for_fitting() -> Options:
    from engine.research.studies import FIT_OPTIONS

    return FIT_OPTIONS


def for_evaluating() -> Options:
    from engine.research.evaluation.request import EVALUATION_OPTIONS

    return EVALUATION_OPTIONS


def for_planning() -> Options:
    from engine.research.planner.settings import PLAN_OPTIONS

    return PLAN_OPTIONS


def _parameter(setting: Setting) -> inspect.Parameter:
    """None stands for an option that is not given, so that only the setting holds its default."""
    option, default = setting.option, setting.declared.default
    typed: Any = setting.type if setting.is_choice or setting.type in (bool, int, float) else str
    if option.is_repeatable:
        typed = list[str]
    shown = ",".join(map(str, default)) if isinstance(default, list) else str(default or "")
    declared = typer.Option(
        setting.flag,
        help=f"{option.help} Repeatable." if option.is_repeatable else option.help,
        metavar=option.metavar or ("N" if typed is int else None),
        show_default=option.unset or shown or False,
        case_sensitive=False,
    )
    annotation = Annotated[typed | None, declared]
    return inspect.Parameter(setting.keyword, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _taking(command: Command, settings: list[Setting]) -> Command:
    @functools.wraps(command)
    def run(**arguments: Any) -> int:
        given = {setting.keyword: arguments.pop(setting.keyword) for setting in settings}
        return command(given, **arguments)

    own = [each for name, each in inspect.signature(command).parameters.items() if name != GIVEN]
    parameters = [*own, *map(_parameter, settings)]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    setattr(run, "__signature__", inspect.Signature(parameters))  # noqa: B010
    return run


def takes_options(*loaders: Callable[[], Options]) -> Callable[[Command], Command]:
    """Decorate a command whose first argument, `given`, is to hold these options by keyword."""

    def decorate(command: Command) -> Command:
        listed = _taking(command, [])
        setattr(listed, "in_full", lambda: _taking(command, [each for load in loaders for each in load()]))  # noqa: B010
        return listed

    return decorate


class Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        """Put the command with all its options in place of the one that is listed."""
        name, command, rest = super().resolve_command(ctx, args)
        if command and (in_full := getattr(command.callback, "in_full", None)):
            alone = typer.Typer(add_completion=False, rich_markup_mode=None)
            alone.command(name)(in_full())
            command = typer.main.get_command(alone)
        return name, command, rest
