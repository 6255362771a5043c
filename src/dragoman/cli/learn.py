"""`dragoman learn`."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Json, Lessons, Model, Threads
from dragoman.core.errors import DragomanError
from dragoman.core.output import write_lines

log = logging.getLogger(__name__)


def learn(
    model: Model,
    corrections: Annotated[
        list[str] | None,
        typer.Argument(
            help="Two line-aligned files, TSV, 'a ||| b' lines, TMX, XLIFF or PO.",
            metavar="FILE...",
        ),
    ] = None,
    pair: Annotated[
        tuple[str, str] | None,
        typer.Option(help="A sentence and its right translation.", metavar="SOURCE CORRECTION"),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the lessons.")] = False,
    undo: Annotated[
        list[int] | None, typer.Option(help="Undo a lesson. Repeatable.", metavar="ID")
    ] = None,
    report: Annotated[
        bool, typer.Option(help="Say how far each correction was adopted. Takes longer.")
    ] = True,
    lessons: Lessons = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Teach a model corrections, with no retraining; or list or undo them."""
    from dragoman.formats.parallel import parallel_text
    from dragoman.translator.learning.lessons import usable_pairs
    from dragoman.translator.translator import load

    if sum(map(bool, (corrections, pair, listing, undo))) != 1:
        raise DragomanError("give one of: files of corrections, --pair, --list and --undo")
    translator = load(model, lessons=lessons or ...)
    notebook = translator.notebook
    if listing or undo:
        shown = notebook.remove(undo) if undo else notebook.lessons()
        _print((lesson._asdict() for lesson in shown), as_json)
        log.info("Lessons%s: %d", " undone" * bool(undo), len(shown))
        return
    text = parallel_text(corrections or [pair or ()], translator.texts.languages, encoding)
    pairs = usable_pairs(text)
    if not report:
        _print((lesson._asdict() for lesson in notebook.add(pairs)), as_json)
        log.info("Lessons learnt: %d", len(pairs))
        return
    adoptions = translator.learn_all(pairs, threads=threads)
    _print(
        (
            {"id": id, "adopted": verdict, "source": source, "correction": correction}
            | {"before": before, "after": after}
            for (id, source, correction), before, after, verdict in adoptions
        ),
        as_json,
    )
    counts = Counter(adoption.verdict for adoption in adoptions)
    log.info(
        "Lessons learnt: %d. Adopted fully: %d, partly: %d, not at all: %d",
        len(adoptions),
        *(counts[verdict] for verdict in ("fully", "partly", "not at all")),
    )


def _print(rows: Iterable[dict[str, object]], as_json: bool) -> None:
    def line(row: dict[str, object]) -> str:
        if as_json:
            return json.dumps(row, ensure_ascii=False)
        return "\t".join(" ".join(str(cell).split()) for cell in row.values())

    write_lines("-", map(line, rows))
