"""`dragoman langid`: language identification."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import Encoding, Json, Output, Threads
from dragoman.core.errors import DragomanError
from dragoman.langid.settings import FEATURES, Method

if TYPE_CHECKING:
    from dragoman.langid.evaluation import Accuracy
    from dragoman.langid.identifier import LanguageIdentifier

app = typer.Typer(no_args_is_help=True, help="Tell what language a text is in.")

Folder = Annotated[
    str, typer.Argument(help="A file for each language, such as fr.txt.", metavar="FOLDER")
]
Model = Annotated[
    str | None, typer.Option(help="A model of your own. [default: built in]", metavar="FILE")
]
Languages = Annotated[
    str | None, typer.Option(help="Choose among these alone, such as en,fr,de.", metavar="CODES")
]
Prior = Annotated[
    str | None,
    typer.Option(help="Expect languages this often, such as fr=0.6,en=0.3.", metavar="SHARES"),
]


@app.command()
def detect(
    file: Annotated[str, typer.Argument(help="A text on each line.", metavar="FILE")] = "-",
    model: Model = None,
    method: Annotated[Method, typer.Option(help="How to decide.")] = Method.COMBINED,
    languages: Languages = None,
    prior: Prior = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Print each line's language, a tab, and the probability that it is right."""
    from dragoman.core.input import read_batches
    from dragoman.core.output import open_output
    from dragoman.core.threads import parallel_map

    identifier = _identifier(model, languages, prior)
    # Whole batches side by side keep the cores busiest, but a pipe's answers must not wait.
    across, within = (threads, 1) if Path(file).is_file() else (1, threads)

    def answers(lines: list[str]) -> bytes:
        found = identifier.detect_all(lines, method, threads=within)
        return "".join([f"{name}\t{sure:.3f}\n" for name, sure in found]).encode()

    with open_output(output) as out:
        for block in parallel_map(answers, read_batches(file, encoding), across):
            out.write(block)
            out.flush()


@app.command()
def train(
    folder: Folder,
    output: Annotated[str, typer.Option("--output", "-o", help="Model to write.", metavar="FILE")],
    features: Annotated[
        int, typer.Option(help="N-grams and words to keep of each language.", metavar="N")
    ] = FEATURES,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Learn your own set of languages."""
    from dragoman.langid.identifier import LanguageIdentifier
    from dragoman.langid.labelled import read_labelled

    texts = read_labelled(folder, encoding)
    LanguageIdentifier.train(texts, features=features, threads=threads).save(output)


@app.command()
def evaluate(
    folder: Folder,
    model: Model = None,
    method: Annotated[
        list[Method] | None, typer.Option(help="Repeat for several. [default: all]")
    ] = None,
    languages: Languages = None,
    prior: Prior = None,
    plot: Annotated[
        str | None, typer.Option(help="Draw it too, as .png, .svg or .pdf.", metavar="FILE")
    ] = None,
    as_json: Json = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Measure each method's accuracy against the length of the text."""
    from dragoman.core.figures import image_format, save_figure
    from dragoman.core.output import write_lines
    from dragoman.langid import evaluation
    from dragoman.langid.labelled import read_labelled

    if plot:
        image_format(plot)
    identifier, texts = _identifier(model, languages, prior), read_labelled(folder, encoding)
    results = evaluation.evaluate(identifier, texts, method or Method, threads=threads)
    entries = {name: result._asdict() for name, result in results.items()}
    write_lines(output, [json.dumps(entries, indent=2)] if as_json else _table(results))
    if plot:
        save_figure(evaluation.plot(results), plot)


@app.command(name="languages")
def list_languages(model: Model = None) -> None:
    """List the codes that a model can give."""
    print(*_identifier(model, None, None).languages)


def _identifier(
    model: str | None, languages: str | None, prior: str | None
) -> "LanguageIdentifier":
    from dragoman.langid.identifier import LanguageIdentifier

    identifier = LanguageIdentifier.load(model)
    if languages is not None:
        identifier = identifier.restricted(languages.replace(",", " ").split())
    if prior is None:
        return identifier
    try:
        entries = [entry.split("=") for entry in prior.replace(",", " ").split()]
        return identifier.with_prior({name: float(share) for name, share in entries})
    except ValueError:
        raise DragomanError(f"cannot read the prior {prior!r}; write it as fr=0.6,en=0.3") from None


def _table(results: dict[str, "Accuracy"]) -> Iterator[str]:
    first = next(iter(results.values()))
    yield f"Mean accuracy (%) over {len(first.by_language)} languages, by characters kept"
    columns = [*first.by_length, "all"]
    yield f"{'Method':<12}" + "".join(f"{each:>7}" for each in columns) + "  Calibration error"
    for method, result in results.items():
        cells = "".join(f"{100 * x:7.1f}" for x in [*result.by_length.values(), result.accuracy])
        yield f"{method:<12}{cells}{100 * result.calibration_error:19.1f}"
