"""`dragoman links`: tools for link files, whichever aligner wrote them."""

import json
from functools import partial
from typing import Annotated, cast, get_args

import typer

from dragoman.align.settings import Heuristic
from dragoman.cli.options import Encoding, Json, Output, Threads, one_of
from dragoman.core.errors import DragomanError
from dragoman.core.output import write_lines

app = typer.Typer(no_args_is_help=True, help="Symmetrise, score and draw word alignments.")

OneBased = Annotated[bool, typer.Option("--one-based", help="The links read count from 1.")]
Links = Annotated[str, typer.Argument(help="A line of i-j for each pair.", metavar="LINKS")]


@app.command()
def symmetrize(
    forward: Annotated[str, typer.Argument(help="The links of one direction.")],
    reverse: Annotated[str, typer.Argument(help="Those of the other, also source first.")],
    heuristic: Annotated[str, one_of(get_args(Heuristic), "How to merge")] = "grow-diag-final-and",
    one_based: OneBased = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Merge the links of two directions."""
    from dragoman.align import symmetrize as merging
    from dragoman.align.alignments import Alignments
    from dragoman.core.threads import parallel_map

    read = partial(Alignments.read, one_based=one_based, encoding=encoding)
    first, second = parallel_map(read, (forward, reverse), threads)
    first, second = first.trimmed(len(second)), second.trimmed(len(first))
    merging.symmetrize(first, second, cast(Heuristic, heuristic), threads=threads).write(output)


@app.command()
def score(
    links: Links,
    gold: Annotated[
        str, typer.Option(help="Gold links: i-j if sure, i?j or ipj if possible.", metavar="FILE")
    ],
    last: Annotated[
        bool, typer.Option("--last", help="The gold links are those of the last lines.")
    ] = False,
    one_based: OneBased = False,
    gold_one_based: Annotated[
        bool, typer.Option("--gold-one-based", help="The gold links count from 1.")
    ] = False,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Print precision, recall and alignment error rate, in percent."""
    import numpy as np

    from dragoman.align.alignments import Alignments
    from dragoman.metrics.aer import alignment_quality

    found = Alignments.read(links, one_based=one_based, encoding=encoding)
    sure, possible = Alignments.read_gold(gold, one_based=gold_one_based, encoding=encoding)
    if last:
        if len(possible) and not possible[-1]:
            raise DragomanError(
                "--last cannot place gold links that end in a blank line; remove it", gold
            )
        found = found.select(np.arange(len(found))[-len(sure) :])
    possible = possible.trimmed(len(found))
    found, sure = found.trimmed(len(possible)), sure.trimmed(len(possible))
    if len(found) != len(sure):
        raise DragomanError(
            f"{len(found):,} lines, but {gold} has {len(sure):,}; give the same pairs in both, "
            "or use --last if only the last pairs have gold links",
            links,
        )
    quality = alignment_quality(found, sure, possible)
    if as_json:
        print(json.dumps(quality._asdict()))
    else:
        print("precision {:.2f}\nrecall {:.2f}\nAER {:.2f}".format(*quality))


@app.command()
def show(
    links: Links,
    source: Annotated[str, typer.Argument(help="The text, as for align.", metavar="SOURCE_FILE")],
    target: Annotated[
        str | None, typer.Argument(help="Its translation.", metavar="TARGET_FILE")
    ] = None,
    line: Annotated[int, typer.Option(help="The pair to show, from 1.", metavar="N")] = 1,
    plot: Annotated[
        str | None, typer.Option(help="Draw it in a .png, .svg or .pdf instead.", metavar="FILE")
    ] = None,
    one_based: OneBased = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Show one pair's links as a matrix, after checking that every link fits the text."""
    from dragoman.align.alignments import Alignments
    from dragoman.align.drawing import AlignedPair
    from dragoman.align.files import read_bitext

    alignments = Alignments.read(links, one_based=one_based, encoding=encoding)
    sources, targets = read_bitext(source, target, encoding=encoding)
    alignments = alignments.trimmed(len(sources))
    alignments.require_within(sources.lengths, targets.lengths, links)
    if not 1 <= line <= len(alignments):
        raise DragomanError(f"there is no line {line}; choose from 1 to {len(alignments):,}", links)
    pair = AlignedPair(sources[line - 1], targets[line - 1], alignments[line - 1])
    if plot:
        pair.save_image(plot)
    else:
        write_lines("-", [str(pair)])
