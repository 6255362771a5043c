"""The tree of commands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from dragoman import __version__
from dragoman.cli.help_pages import HelpedCommand
from dragoman.cli.paths import check_paths
from dragoman.core.progress import show_progress

# The module of each. A command is the function of its name there, and a group is the `app`.
_COMMANDS = {
    "demo": "demo",
    "train": "train",
    "translate": "translate",
    "edit": "edit",
    "serve": "edit",
    "learn": "learn",
    "tune": "train",
    "ensemble": "train",
    "rescore": "train",
    "evaluate": "evaluate",
    "combine": "combine",
    "align": "align",
    "search-errors": "translate",
    "tokenize": "tokenize",
    "detokenize": "tokenize",
}
_GROUPS = {
    "links": "align_links",
    "lm": "lm",
    "memory": "memory",
    "project": "project",
    "moses": "moses",
    "course": "course",
    "langid": "langid",
    "search": "search",
    "corpus": "corpus",
    "cache": "cache",
}


def make_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """If the arguments name a command, the app has only that one, and so starts sooner."""
    modules = _COMMANDS | _GROUPS
    first = next((word for word in arguments if word not in ("--quiet", "-q")), "")
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_start)
    for name in [first] if first in modules else modules:
        module = import_module(f"dragoman.cli.{modules[name]}")
        if name in _GROUPS:
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name.replace("-", "_")))
    _use_our_commands(app)
    return app


class _Command(HelpedCommand):
    def invoke(self, ctx: Any) -> Any:
        check_paths(ctx)
        return super().invoke(ctx)


def _use_our_commands(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        assert group.typer_instance
        _use_our_commands(group.typer_instance)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dragoman {__version__}")
        raise typer.Exit


def _start(
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Statistical machine translation. New here? Run: dragoman demo

    Each command's --help has examples, and `demo --files FOLDER` writes text to try them on.
    """
    show_progress(not quiet)
