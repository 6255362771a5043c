"""The tree of commands."""

from typing import Annotated

import typer

from dragoman import __version__
from dragoman.cli import (
    align,
    align_links,
    cache,
    combine,
    corpus,
    course,
    demo,
    edit,
    evaluate,
    langid,
    learn,
    lm,
    memory,
    moses,
    project,
    rescore,
    search,
    tokenize,
    train,
    translate,
)
from dragoman.cli.help_pages import lay_out_help
from dragoman.core.progress import show_progress

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(demo.demo)
app.command()(train.train)
app.command()(translate.translate)
app.command()(edit.edit)
app.command()(edit.serve)
app.command()(learn.learn)
app.command()(train.tune)
app.command()(train.ensemble)
app.command()(rescore.rescore)
app.command()(evaluate.evaluate)
app.command()(combine.combine)
app.command()(align.align)
app.command()(translate.search_errors)
app.command()(tokenize.tokenize)
app.command()(tokenize.detokenize)
app.add_typer(align_links.app, name="links")
app.add_typer(lm.app, name="lm")
app.add_typer(memory.app, name="memory")
app.add_typer(project.app, name="project")
app.add_typer(moses.app, name="moses")
app.add_typer(course.app, name="course")
app.add_typer(langid.app, name="langid")
app.add_typer(search.app, name="search")
app.add_typer(corpus.app, name="corpus")
app.add_typer(cache.app, name="cache")
lay_out_help(app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dragoman {__version__}")
        raise typer.Exit


@app.callback()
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
