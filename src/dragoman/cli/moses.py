"""`dragoman moses`: models to and from Moses's files."""

from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Folder, Model, Threads
from dragoman.core.input import read_lines

app = typer.Typer(no_args_is_help=True, help="Import and export Moses's models and tables.")


@app.command("import")
def import_model(
    ini: Annotated[str, typer.Argument(help="Moses's configuration.", metavar="MOSES_INI")],
    output: Folder,
    source: Annotated[str, typer.Option(help="Language to translate from.", metavar="CODE")] = "",
    target: Annotated[str, typer.Option(help="Language to translate into.", metavar="CODE")] = "",
    threads: Threads = None,
) -> None:
    """Make a model from moses.ini, its text tables and ARPA files. It takes tokenised text."""
    from dragoman.translator.moses_import import import_moses
    from dragoman.translator.storage import check_destination

    check_destination(output)
    import_moses(ini, source, target, threads=threads).save(output)


@app.command("export")
def export_model(
    model: Model,
    output: Folder,
    only_for: Annotated[
        str | None,
        typer.Option(help="Keep only this text's rules, and write it as `input`.", metavar="FILE"),
    ] = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Write a model as moses.ini, tables and ARPA files."""
    from dragoman.translator.moses_export import export_moses
    from dragoman.translator.translator import load

    sentences = None if only_for is None else read_lines(only_for, encoding)
    export_moses(load(model), output, only_for=sentences, threads=threads)


@app.command()
def extract(
    source: Annotated[str, typer.Argument(help="Tokenised sentences.", metavar="SOURCE_FILE")],
    target: Annotated[str, typer.Argument(help="Their translations.", metavar="TARGET_FILE")],
    links: Annotated[
        str, typer.Argument(help="A line of i-j for each pair.", metavar="LINKS_FILE")
    ],
    output: Folder,
    phrase_length: Annotated[int, typer.Option(help="The most words a side.", metavar="N")] = 7,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Write the phrase and reordering tables that Moses would, from tokenised text and links."""
    from dragoman.translator.moses_export import extract_moses_tables

    extract_moses_tables(
        source, target, links, output, phrase_length, encoding=encoding, threads=threads
    )
