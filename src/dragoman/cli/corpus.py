"""`dragoman corpus`: from documents to clean sentence pairs."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Annotated

import typer

from dragoman.bitext.settings import MIN_CONFIDENCE, THRESHOLD
from dragoman.cli.options import Encoding, Threads
from dragoman.core.errors import DragomanError

app = typer.Typer(no_args_is_help=True, help="Make clean sentence pairs from documents.")
log = logging.getLogger(__name__)

SourceText = Annotated[
    str, typer.Argument(help="A sentence on each line, or a folder of such.", metavar="SOURCE")
]
TargetText = Annotated[
    str, typer.Argument(help="The same in the other language.", metavar="TARGET")
]
Source = Annotated[
    str | None, typer.Option("--source", help="Its language. [default: detected]", metavar="CODE")
]
Target = Annotated[
    str | None, typer.Option("--target", help="Its language. [default: detected]", metavar="CODE")
]
Pairs = Annotated[
    str,
    typer.Option(
        "--output", "-o", help="Tab-separated pairs, or TMX if it ends in .tmx.", metavar="FILE"
    ),
]
Split = Annotated[
    bool, typer.Option("--split", help="The lines are paragraphs; cut them into sentences.")
]
Details = Annotated[bool, typer.Option("--details", help="Add columns with the line numbers.")]


@app.command()
def align(
    source_text: SourceText,
    target_text: TargetText,
    source: Source = None,
    target: Target = None,
    split: Split = False,
    omissions: Annotated[
        bool, typer.Option("--omissions", help="Also write sentences that have no translation.")
    ] = False,
    details: Details = False,
    output: Pairs = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Pair the sentences of a document and its translation."""
    from dragoman.bitext.files import read_translated, write_pairs
    from dragoman.bitext.sentences import align_documents

    documents = read_translated(source_text, target_text, encoding)
    if split:
        documents = _sentences(documents, (source, target))
    beads = [bead for each in align_documents(documents, threads=threads) for bead in each]
    rows = [
        (*bead[:2], *(map(_numbers, bead[2:]) if details else ()))
        for bead in beads
        if omissions or (bead.source and bead.target)
    ]
    write_pairs(output, rows, (source, target))
    shapes = Counter((len(bead.source_lines), len(bead.target_lines)) for bead in beads)
    alone = shapes.pop((1, 0), 0), shapes.pop((0, 1), 0)
    log.info(
        "Pairs: %d, of which %d join several sentences.",
        shapes.total(),
        shapes.total() - shapes[1, 1],
    )
    if any(alone):
        hint = "" if omissions else "; --omissions writes them too"
        log.warning("Sentences with no translation: %d source, %d target%s.", *alone, hint)


@app.command()
def mine(
    source_text: SourceText,
    target_text: TargetText,
    known: Annotated[
        list[str] | None,
        typer.Option(
            help="Known pairs, as `train` takes them; repeat for two files.", metavar="CORPUS"
        ),
    ] = None,
    source: Source = None,
    target: Target = None,
    split: Split = False,
    min_confidence: Annotated[
        float, typer.Option(help="Higher gives fewer, surer pairs.", metavar="P")
    ] = MIN_CONFIDENCE,
    details: Annotated[
        bool, typer.Option("--details", help="Add columns with line numbers and confidence.")
    ] = False,
    output: Pairs = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Find translated sentences in texts that are not translations of each other."""
    from dragoman.bitext.files import read_sentences, write_pairs
    from dragoman.bitext.languages import languages_of
    from dragoman.bitext.mining import mine_pairs
    from dragoman.formats.parallel import parallel_text

    texts = read_sentences(source_text, encoding), read_sentences(target_text, encoding)
    if split:
        (texts,) = _sentences([texts], (source, target))
    pairs: Iterable[tuple[str, str]] = ()
    if known:
        text = parallel_text(known, languages_of(texts, (source, target)), encoding)
        pairs = zip(text.sources, text.targets)
    found = mine_pairs(*texts, pairs, min_confidence=min_confidence, threads=threads)
    rows = [
        (*pair[:2], _numbers(pair[2:3]), _numbers(pair[3:4]), f"{pair.confidence:.3f}")
        for pair in found
    ]
    write_pairs(output, [row if details else row[:2] for row in rows], (source, target))
    log.info("Pairs: %d.", len(rows))


@app.command()
def clean(
    corpus: Annotated[
        list[str],
        typer.Argument(help="Pairs, in any form that `train` takes.", metavar="CORPUS..."),
    ],
    source: Annotated[str, typer.Option(help="The source language.", metavar="CODE")],
    target: Annotated[str, typer.Option(help="The target language.", metavar="CODE")],
    output: Pairs = "-",
    rejected: Annotated[
        str | None,
        typer.Option(
            help="Where to write each rejected pair, its reason and its place. "
            "[default: OUTPUT.rejected.tsv, or standard error]",
            metavar="FILE",
        ),
    ] = None,
    threshold: Annotated[
        float,
        typer.Option(
            help="Least log odds of being a translation; higher is stricter.", metavar="X"
        ),
    ] = THRESHOLD,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Drop duplicate, untranslated, wrong-language and misaligned pairs."""
    from pathlib import Path

    from dragoman.bitext.cleaning import check_pairs
    from dragoman.bitext.files import as_row, write_pairs
    from dragoman.bitext.mistakes import warn_of_mistakes
    from dragoman.core.output import write_lines
    from dragoman.formats.parallel import parallel_text

    rejected = rejected or (None if output == "-" else f"{output}.rejected.tsv")
    if rejected and Path(rejected).resolve() in {
        Path(path).resolve() for path in (*corpus, output)
    }:
        raise DragomanError("the rejected pairs need a file of their own; choose another", rejected)
    text = parallel_text(corpus, (source, target), encoding)
    pairs = list(zip(text.sources, text.targets))
    if not any(map(any, pairs)):
        raise DragomanError(
            "there are no pairs; give a source and its translation on each line", corpus[0]
        )
    warn_of_mistakes(text, (source, target))
    reasons = check_pairs(pairs, source, target, threshold=threshold, threads=threads)
    dropped = (as_row((*pairs[n], why, text.place(n))) for n, why in enumerate(reasons) if why)
    if rejected:
        write_lines(rejected, dropped)
    else:
        for row in dropped:
            log.warning("%s", row)
    write_pairs(output, [pair for pair, why in zip(pairs, reasons) if not why], (source, target))
    counts = Counter(filter(None, reasons))
    summary = ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common()) or "none"
    log.info(
        "Kept %s of %s pairs. Rejected: %s.", f"{reasons.count(None):,}", f"{len(pairs):,}", summary
    )


def _sentences(
    documents: list[tuple[list[str], list[str]]], languages: tuple[str | None, str | None]
) -> list[tuple[list[str], list[str]]]:
    from dragoman.bitext.languages import languages_of
    from dragoman.project.segmenter import Segmenter

    sides = [list(chain.from_iterable(side)) for side in zip(*documents)]
    source, target = (Segmenter(code).split for code in languages_of(sides, languages))
    return [
        ([*chain(*map(source, sources))], [*chain(*map(target, targets))])
        for sources, targets in documents
    ]


def _numbers(lines: Iterable[int]) -> str:
    return ",".join(str(line + 1) for line in lines)
