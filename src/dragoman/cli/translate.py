"""`dragoman translate` and `dragoman search-errors`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragoman.cli.options import (
    Encoding,
    File,
    Lessons,
    Memory,
    Model,
    Output,
    Scheduler,
    Threads,
    one_of,
)
from dragoman.core.errors import DragomanError
from dragoman.core.input import read_batches, read_lines
from dragoman.core.output import open_output

if TYPE_CHECKING:
    from dragoman.translator.explanation import Translation
    from dragoman.translator.translator import Translator

_RIVALS_SHOWN = 3
_RULES = ("viterbi", "mbr", "consensus", "lattice-mbr", "variational")

Beam = Annotated[int | None, typer.Option(help="Hypotheses scored for each word.", metavar="N")]
Budget = Annotated[
    int | None, typer.Option(help="Hypotheses that exact search may keep.", metavar="N")
]


def translate(
    model: Model,
    file: File = "-",
    output: Output = "-",
    terms: Annotated[
        str | None,
        typer.Option(
            help="TSV of source phrases and the translations they must get.", metavar="FILE"
        ),
    ] = None,
    lessons: Lessons = None,
    prefixes: Annotated[
        str | None,
        typer.Option(
            help="Line-aligned beginnings of the translations, to finish.", metavar="FILE"
        ),
    ] = None,
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Show phrases, scores, rivals and confidences."),
    ] = False,
    nbest: Annotated[
        int | None, typer.Option(min=1, help="List N translations, in Moses's format.", metavar="N")
    ] = None,
    links: Annotated[
        bool,
        typer.Option("--links", help="Write source tokens, target tokens and i-j links as TSV."),
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Write all of those details as a JSON object a line.")
    ] = False,
    weight: Annotated[
        list[str] | None, typer.Option(help="Change a weight. Repeatable.", metavar="NAME=VALUE")
    ] = None,
    decision: Annotated[
        str | None,
        one_of(_RULES, "How to choose", "the model's"),
    ] = None,
    beam: Beam = None,
    distortion_limit: Annotated[
        int | None,
        typer.Option(
            help="Longest jump, or span of a rule with gaps; 0 keeps the order.", metavar="N"
        ),
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Search by A*; short lines only.")] = False,
    budget: Budget = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
) -> None:
    """Translate raw text, a line for each line."""
    from dragoman.core.budget import memory_budget
    from dragoman.core.resources import open_workers
    from dragoman.formats.terms import read_terms

    if sum([explain, links, bool(prefixes), bool(nbest or as_json)]) > 1:
        raise DragomanError("choose one of --explain, --links, --prefixes and --nbest or --json")
    if file.lower().endswith((".docx", ".docm")):
        raise DragomanError(
            "a Word file is translated in a project; see: dragoman project new --help", file
        )
    if prefixes and scheduler:
        raise DragomanError("--prefixes does not run on a cluster; leave out --scheduler")
    search = {"beam": beam, "distortion_limit": distortion_limit, "exact": exact or None}
    with open_workers(threads, memory):  # loading reads much of the model, to check it
        translator = _load(model, lessons, **search, budget=budget)
    translator = translator.with_weights(_parse_weights(weight or []))
    if decision is not None:
        translator = translator.with_decision(decision)
    glossary = read_terms(terms, translator.texts.languages, encoding) if terms else None
    beginnings = read_lines(prefixes, encoding) if prefixes else None
    means: dict[str, Any] = {
        "threads": threads,
        "memory": memory_budget(memory),
        "scheduler": scheduler,
    }

    def lines_for(batch: Iterable[str], first: int) -> Iterable[str]:
        if beginnings is not None:
            return _completions(translator, batch, beginnings, glossary)
        if not (explain or links or nbest or as_json):
            return translator.stream(batch, terms=glossary, **means)
        lists = translator.stream_nbest(batch, nbest or 1, terms=glossary, **means)
        if as_json:
            return (_json(found, bool(nbest)) for found in lists)
        if nbest:
            from dragoman.translator.moses_export import nbest_lines

            return nbest_lines(translator, lists, first)
        return (_explanation(found[0]) if explain else _links(found[0]) for found in lists)

    # A pipe is answered as its lines arrive. A cluster gets one batch, and so the model only once.
    batches = [read_lines(file, encoding)] if scheduler else read_batches(file, encoding)
    done = 0
    with open_output(output) as sink:
        for batch in batches:
            with _naming_lines(file, done):
                sink.writelines(f"{line}\n".encode() for line in lines_for(batch, done))
            sink.flush()
            done += len(batch) if isinstance(batch, list) else 0
        if beginnings is not None and any(map(str.strip, beginnings)):
            raise DragomanError("it has more lines than the text; give one for each line", prefixes)


def search_errors(
    model: Model,
    file: File = "-",
    beam: Annotated[
        list[int] | None, typer.Option(help="A beam to check. Repeatable.", metavar="N")
    ] = None,
    max_length: Annotated[
        int, typer.Option(help="Skip sentences with more tokens.", metavar="N")
    ] = 8,
    budget: Budget = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Count how often the beam misses the best translation, which A* finds."""
    translator = _load(model, None, budget=budget)
    with _naming_lines(file):
        report = translator.search_errors(
            read_lines(file, encoding), beam or (), max_length=max_length, threads=threads
        )
    print(report)


def _load(model: str, lessons: str | None, **search: int | None) -> "Translator":
    from dragoman.translator.translator import load

    given = {name: value for name, value in search.items() if value is not None}
    return load(model, lessons=lessons or ...).with_search(**given)


@contextmanager
def _naming_lines(file: str, before: int = 0) -> Iterator[None]:
    """The library numbers a line within the batch that it was given, and knows no file."""
    try:
        yield
    except DragomanError as error:
        if error.path is not None or error.line is None:
            raise
        raise DragomanError(error.message, file, before + error.line) from None


def _completions(
    translator: "Translator",
    sentences: Iterable[str],
    beginnings: Iterator[str],
    terms: dict[str, str] | None,
) -> Iterator[str]:
    for line, sentence in enumerate(sentences, 1):
        beginning = next(beginnings, "")
        try:
            yield translator.complete(sentence, beginning, terms=terms)
        except DragomanError as error:
            raise DragomanError(error.message, error.path, line) from None


def _parse_weights(settings: list[str]) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in (each.split("=") for each in settings)}
    except ValueError:
        raise DragomanError("write each weight as NAME=NUMBER, such as --weight lm=0.5") from None


def _json(found: list["Translation"], as_list: bool) -> str:
    record = {"translations": list(map(asdict, found))} if as_list else asdict(found[0])
    return json.dumps(record, ensure_ascii=False)


def _links(found: "Translation") -> str:
    links = [f"{source}-{target}" for source, target in found.links]
    return "\t".join(map(" ".join, (found.source_tokens, found.target_tokens, links)))


def _explanation(found: "Translation") -> str:
    from dragoman.translator.explanation import NOTHING

    def rows() -> Iterator[str]:
        yield f"{found.text}    (score {found.score:.2f})"
        rated = zip(found.target_tokens, found.confidences)
        yield f"  confidence: {', '.join(f'{token} {value:.2f}' for token, value in rated)}"
        for step in found.steps:
            span, branch = "{}-{}".format(*step.source_span), "|  " * step.depth
            rule = f"{step.source}  ->  {step.target or NOTHING}"
            yield f"  {span:>7}  {branch}{rule}    ({step.score:.2f})"
            scores = (f"{name} {value:.2f}" for name, value in step.features.items() if value)
            yield f"{'':11}{branch}scores: {', '.join(scores)}"
            if rivals := [f"{text or NOTHING} ({gain:+.2f})" for text, gain in step.rivals]:
                yield f"{'':11}{branch}rivals: {' | '.join(rivals[:_RIVALS_SHOWN])}"
        yield ""

    return "\n".join(rows())
