"""`dragoman align`: word alignment."""

import logging
from dataclasses import replace
from typing import Annotated, Any, get_args

import typer

from dragoman.align.settings import (
    DEFAULT_DECODING,
    DEFAULT_TRAINING,
    Combination,
    Decoding,
    Direction,
    Estimator,
    ModelName,
    Training,
)
from dragoman.cli.options import Encoding, Memory, Output, Scheduler, Threads, one_of
from dragoman.core.errors import DragomanError

log = logging.getLogger(__name__)


def _file(help: str) -> Any:
    return typer.Option(help=help, metavar="FILE")


def _setting(name: str, help: str, choices: Any = None, metavar: str = "N") -> Any:
    """An option that is None unless given, so that a loaded aligner can keep its own value."""
    default = getattr(DEFAULT_TRAINING, name, getattr(DEFAULT_DECODING, name, None))
    if choices:
        return one_of(get_args(choices), help, str(default))
    return typer.Option(help=f"{help}. [default: {default}]", metavar=metavar)


def _switch(names: str, help: str) -> Any:
    return typer.Option(names, help=help, show_default=False)


def align(
    source: Annotated[
        str,
        typer.Argument(
            help="Tokenised sentences. Given alone, each line holds both sides, with a tab or "
            "' ||| ' between them.",
            metavar="SOURCE_FILE",
        ),
    ],
    target: Annotated[
        str | None, typer.Argument(help="Their translations.", metavar="TARGET_FILE")
    ] = None,
    output: Output = "-",
    save: Annotated[str | None, _file("Save the trained aligner.")] = None,
    load: Annotated[str | None, _file("Use a saved aligner instead of training.")] = None,
    dictionary: Annotated[str | None, _file("Known translations: source, tab, target.")] = None,
    scores: Annotated[
        str | None, _file("Write a score for each pair, from 0 (worst) to 1.")
    ] = None,
    lexicon: Annotated[str | None, _file("Write the words' translations as TSV.")] = None,
    confidences: Annotated[bool, _switch("--confidences", "Write links as i-j:0.987.")] = False,
    threshold: Annotated[
        float | None, _setting("threshold", "Lower gives more links, higher surer ones", None, "P")
    ] = None,
    combine: Annotated[
        str | None, _setting("combine", "How the directions are merged", Combination)
    ] = None,
    viterbi: Annotated[
        bool | None, _switch("--viterbi/--posterior", "Best paths, or posteriors (the default).")
    ] = None,
    model: Annotated[str | None, _setting("model", "The last model to train", ModelName)] = None,
    iterations: Annotated[int | None, _setting("iterations", "Of the last model")] = None,
    model1_iterations: Annotated[
        int | None, _setting("model1_iterations", "Of Model 1, before another model")
    ] = None,
    tolerance: Annotated[
        float | None,
        _setting("tolerance", "Stop early on a smaller log-likelihood gain per word", None, "X"),
    ] = None,
    direction: Annotated[str | None, _setting("direction", "What to train", Direction)] = None,
    estimator: Annotated[
        str | None,
        _setting("estimator", "Of word probabilities (bayes, for the diagonal model)", Estimator),
    ] = None,
    apart: Annotated[bool, _switch("--no-agreement", "Train the two directions apart.")] = False,
    no_fertility: Annotated[bool, _switch("--no-fertility", "Use a plain HMM.")] = False,
    no_null: Annotated[bool, _switch("--no-null-word", "Explain every word by a word.")] = False,
    keep_case: Annotated[bool, _switch("--keep-case", "Tell upper from lower case.")] = False,
    max_length: Annotated[
        int | None, _setting("max_length", "Skip and report pairs with more tokens on a side")
    ] = None,
    skip_bad_lines: Annotated[
        bool, _switch("--skip-bad-lines", "Give no links to a line without one separator.")
    ] = False,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
) -> None:
    """Link the words of tokenised sentences and their translations.

    Writes a line of i-j for each pair: source position, then target position, from zero.
    """
    switches = {
        "agreement": apart,
        "fertility": no_fertility,
        "null_word": no_null,
        "fold_case": keep_case,
    }
    arguments: dict[str, Any] = locals() | {
        name: False if off else None for name, off in switches.items()
    }
    training, decoding = (
        {name: arguments[name] for name in vars(defaults) if arguments[name] is not None}
        for defaults in (DEFAULT_TRAINING, DEFAULT_DECODING)
    )
    if load and (training or save or dictionary):
        raise DragomanError(
            "--load uses an aligner as it was trained; leave out --save, --dictionary and the "
            "options of training, or leave out --load"
        )
    if save == "-":
        raise DragomanError("an aligner cannot go to standard output; give --save a file name")

    from dragoman.align.aligner import Aligner, train_and_link
    from dragoman.align.files import (
        read_bitext,
        read_dictionary,
        stream_bitext,
        write_lexicon,
        write_results,
    )
    from dragoman.core.resources import open_workers

    reading: dict[str, Any] = {
        "skip_bad_lines": skip_bad_lines,
        "encoding": encoding,
        "threads": threads,
    }
    if load:
        aligner = Aligner.load(load)
        batches = stream_bitext(source, target, **reading)
        chosen = replace(aligner.decoding, **decoding)
        results = aligner.align_batches(
            batches, decoding=chosen, threads=threads, memory=memory, scheduler=scheduler
        )
    else:
        settings, chosen = Training(**training), Decoding(**decoding)
        entries = read_dictionary(dictionary, encoding) if dictionary else []
        with open_workers(threads, memory, scheduler, beside=output) as workers:
            texts = read_bitext(source, target, **reading, scratch=workers.scratch)
            aligner, alignments = train_and_link(*texts, workers, settings, chosen, entries)
        results = iter([alignments])
        for iteration in aligner.history:
            log.info("%s", iteration)
    if save:
        aligner.save(save)
    if lexicon:
        write_lexicon(lexicon, aligner.model)
    write_results(results, output, scores, confidences)
