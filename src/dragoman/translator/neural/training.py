"""Making a neural translator from raw parallel text, and a rescorer from that and another."""

import logging

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.workers import Workers
from dragoman.formats.parallel import Pairs, parallel_batches, parallel_text
from dragoman.neural.recipe import NeuralRecipe, require_extra
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines
from dragoman.translator.cleaning import MAX_TRAINING_WORDS, training_pairs
from dragoman.translator.engines import only_decoder
from dragoman.translator.ensemble.training import load_matching, tuned_and_saved
from dragoman.translator.learning.lessons import ClosedNotebook
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.neural.rescorer import CANDIDATES, Rescorer
from dragoman.translator.storage import check_destination
from dragoman.translator.texts import Texts
from dragoman.translator.translator import Translator, check_lessons
from dragoman.translator.tuning import Objective

_HELD_OUT_PAIRS, _HELD_OUT_SHARE = 500, 0.05
_MOST_DEV_PAIRS = 2_000

log = logging.getLogger(__name__)


def train_neural(
    corpus: Pairs,
    texts: Texts,
    recipe: NeuralRecipe,
    *,
    output: StrPath | None,
    dev: Pairs | None,
    max_minutes: float | None,
    encoding: str,
    skip_bad_lines: bool,
    threads: int,
) -> Translator:
    """The arguments are those of `train`."""
    check_minutes(max_minutes)
    from dragoman.neural.training import train_model

    if output is not None:
        check_destination(output)
        check_lessons(output, texts, is_neural=True)
    dev_sides = None if dev is None else _dev_sides(dev, texts, encoding, threads)
    batches = parallel_batches(corpus, texts.languages, encoding, skip_bad_lines)
    texts, source, target = training_pairs(batches, texts, Workers(threads, beside=output))
    sides = source, target
    if dev_sides is None:
        sides, dev_sides = held_out(*sides)
    model, checkpoint = train_model(sides, dev_sides, recipe, max_minutes, output, threads)
    decoder = NeuralDecoder(model, texts.source_language)
    translator = Translator(texts, decoder, notebook=ClosedNotebook())
    if output is not None:
        with stage("Saving"):
            translator.save(output)
    if checkpoint:
        checkpoint.remove()
    return translator


def train_rescorer(
    model: Translator | StrPath,
    neural: Translator | StrPath,
    dev: Pairs | None,
    *,
    output: StrPath | None = None,
    candidates: int = CANDIDATES,
    tune: Objective = Objective(),  # noqa: B008 - it is immutable
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Translator:
    """Make a translator in which `neural` rescores the best translations of `model`.

    Args:
        model: A phrase, hierarchical or word model, or its folder. Its lessons are left behind.
        neural: A neural model of the same languages, or its folder.
        dev: Text that neither was trained on, in the forms that `train` takes. None tunes nothing.
        output: A folder to save the result in, with copies of both models.
        candidates: How many translations of a sentence are rescored.
    """
    if output is not None:
        check_destination(output)
    first, second = load_matching([model, neural])
    if not isinstance(second.decoder, NeuralDecoder):
        raise DragomanError(
            "the second model is not neural; give a phrase model, then a neural one"
        )
    decoder = only_decoder(first.decoder, "be rescored")
    translator = Translator(first.texts, Rescorer(decoder, second.decoder, candidates=candidates))
    return tuned_and_saved(translator, dev, tune, output, encoding, threads)


def check_minutes(minutes: float | None) -> None:
    """Refuse to start without the extra, or with no time."""
    require_extra()
    if minutes is not None and not minutes > 0:
        raise DragomanError(f"cannot train for {minutes} minutes; give a number above 0")


def held_out(source: Corpus, target: Corpus) -> tuple[tuple[Corpus, Corpus], tuple[Corpus, Corpus]]:
    """The pairs to train on, and an even sample of others to stop by."""
    wanted = min(_HELD_OUT_PAIRS, int(_HELD_OUT_SHARE * len(source)))
    if not wanted:
        log.warning("Too little text to hold some out; checking on the training text itself")
        return (source, target), (source, target)
    held = np.zeros(len(source), np.bool_)
    held[np.linspace(0, len(source) - 1, wanted).astype(np.int64)] = True
    log.info("Holding out %s pairs to stop by", f"{wanted:,}")
    return (source.select(~held), target.select(~held)), (source.select(held), target.select(held))


def usable(source: Corpus, target: Corpus) -> tuple[Corpus, Corpus]:
    """The pairs that are neither empty nor too long."""
    shorter, longer = np.sort([source.lengths, target.lengths], axis=0)
    kept = (shorter > 0) & (longer <= MAX_TRAINING_WORDS)
    if not kept.any():
        raise DragomanError("no pair of sentences is usable; check the text and any dev text")
    return source.select(kept), target.select(kept)


def _dev_sides(dev: Pairs, texts: Texts, encoding: str, threads: int) -> tuple[Corpus, Corpus]:
    text = parallel_text(dev, texts.languages, encoding)
    source, target = usable(
        texts.source_corpus(corpus_from_lines(text.sources, threads)),
        texts.target_corpus(corpus_from_lines(text.targets, threads)),
    )
    sample = np.arange(0, len(source), -(-len(source) // _MOST_DEV_PAIRS))
    return source.select(sample), target.select(sample)
