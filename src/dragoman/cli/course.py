"""`dragoman course`: the classroom kit."""

from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Folder, Output, Threads
from dragoman.core.errors import DragomanError
from dragoman.core.output import write_lines

app = typer.Typer(no_args_is_help=True, help="The Hansard assignment, and Model 1 step by step.")

Iterations = Annotated[int, typer.Option(help="Iterations of EM.", min=1, metavar="N")]


@app.command()
def report(
    folder: Annotated[
        str, typer.Argument(help="Holds Training and Testing.", metavar="HANSARD_FOLDER")
    ],
    output: Folder = "course-report",
    iterations: Iterations = 10,
    neural_minutes: Annotated[
        float | None,
        typer.Option(help="Also compare a neural model, trained for up to N minutes.", metavar="N"),
    ] = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Run the experiments; write Task3.txt, Task5.txt, am.pickle and report.html."""
    from dragoman.course.report import write_report

    page = write_report(
        folder,
        output,
        iterations=iterations,
        neural_minutes=neural_minutes,
        encoding=encoding,
        threads=threads,
    )
    write_lines("-", [str(page)])


@app.command()
def em(
    english: Annotated[
        str | None, typer.Argument(help="A sentence a line. [default: a toy corpus]")
    ] = None,
    french: Annotated[str | None, typer.Argument(help="Their translations.")] = None,
    iterations: Iterations = 2,
    pairs: Annotated[
        int | None, typer.Option(help="Take only the first pairs.", min=1, metavar="N")
    ] = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Show each step of Model 1's EM, beside the counts from enumerating every alignment."""
    from dragoman.course.em import TOY_ENGLISH, TOY_FRENCH, explain_em
    from dragoman.course.folders import read_pairs
    from dragoman.text.reading import corpus_from_lines

    if english is None:
        texts = corpus_from_lines(TOY_ENGLISH[:pairs]), corpus_from_lines(TOY_FRENCH[:pairs])
    elif french is None:
        raise DragomanError("give two files, English and then French, or none for the toy corpus")
    else:
        texts = read_pairs([(english, french)], pairs, encoding)
    write_lines(output, explain_em(*texts, iterations))
