"""`dragoman combine`."""

import json
import logging
import re
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Output, Threads, one_of
from dragoman.core.errors import DragomanError

_LINE_BREAKS = re.compile(r"(\r?\n)+")

log = logging.getLogger(__name__)


def combine(
    files: Annotated[
        list[str],
        typer.Argument(
            help="One for each system: a translation a line, a Moses n-best list, "
            "or JSON Lines of candidates. - is standard input.",
            metavar="FILE...",
        ),
    ],
    reference: Annotated[
        str | None,
        typer.Option(
            "--reference",
            "-r",
            help="Learn whom to trust. Line-aligned; may have blank lines, or stop early.",
            metavar="FILE",
        ),
    ] = None,
    save: Annotated[
        str | None, typer.Option(help="Keep the weights learned from --reference.", metavar="FILE")
    ] = None,
    load: Annotated[
        str | None, typer.Option(help="Use weights saved for the same systems.", metavar="FILE")
    ] = None,
    splice: Annotated[
        bool, typer.Option(help="With learned weights, join parts of several candidates.")
    ] = True,
    utility: Annotated[str, one_of(["bleu", "chrf"], "What measures agreement")] = "bleu",
    pairwise: Annotated[
        bool | None,
        typer.Option(
            "--pairwise/--fast",
            help="Score every pair, or against expected counts. [default: pairs, up to 64]",
        ),
    ] = None,
    scale: Annotated[
        float, typer.Option(help="Multiplies the scores, which are log probabilities.", metavar="X")
    ] = 1.0,
    format: Annotated[
        str | None,
        one_of(["lines", "nbest", "jsonl"], "Of the files", "by name and content"),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Write JSON strings, which keep line breaks.")
    ] = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Write the consensus of several systems, or of one system's samples. Needs no model."""
    from dragoman.consensus import combination
    from dragoman.consensus.voting import Voting
    from dragoman.core.input import read_lines
    from dragoman.core.output import write_lines
    from dragoman.formats.aligned import same_length
    from dragoman.formats.candidates import read_candidates

    if save and not reference:
        raise DragomanError("there is nothing to save without --reference; give that too")
    if (reference and load) or ((reference or load) and (utility != "bleu" or pairwise)):
        raise DragomanError("choose one of --reference, --load, and --utility or --pairwise")
    read = {path: read_candidates(path, format, encoding) for path in dict.fromkeys(files)}
    read = same_length(read, lambda scored: any(text.strip() for text, _ in scored))
    systems = [read[path] for path in files]
    voting = Voting.load(load) if load else None
    if reference:
        references = read_lines(reference, encoding)
        voting = combination.learn_voting(
            systems, references, splice=splice, scale=scale, threads=threads
        )
        if save:
            voting.save(save)
    elif not voting and all(sum(map(len, lists)) < 3 for lists in zip(*systems)):
        log.warning("With under three candidates a sentence there is no majority; add systems")
    texts = combination.combine(
        systems,
        voting=voting,
        splice=splice,
        utility=utility,
        pairwise=pairwise,
        scale=scale,
        threads=threads,
    )
    if as_json:
        write_lines(output, (json.dumps(text, ensure_ascii=False) for text in texts))
    else:
        write_lines(output, (_LINE_BREAKS.sub(" ", text) for text in texts))
