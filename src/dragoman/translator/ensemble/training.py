"""From trained translators to a tuned ensemble."""

from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.formats.language_codes import primary_code
from dragoman.formats.parallel import Pairs
from dragoman.translator.engines import only_decoder
from dragoman.translator.ensemble.ensemble import check_settings
from dragoman.translator.ensemble.tuning import untuned
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.storage import check_destination
from dragoman.translator.translator import Translator, load
from dragoman.translator.tuning import Objective


def train_ensemble(
    models: Iterable[Translator | StrPath],
    dev: Pairs | None,
    *,
    output: StrPath | None = None,
    order: int = 4,
    rounds: int = 1,
    tune: Objective = Objective(),  # noqa: B008 - it is immutable
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Translator:
    """Make a translator in which several models decode together. Their lessons are left behind.

    Args:
        models: Translators, or their folders, for the same pair of languages.
        dev: Text that none was trained on, in the forms that `train` takes. None tunes nothing.
        output: A folder to save the ensemble in, with copies of the models.
        order: The length of the longest n-grams that the models compare.
        rounds: How many times each searches again, with the others' hypotheses in view.
    """
    if isinstance(models, str | PathLike):
        raise TypeError("expected several models, not one path")
    given = list(models)
    check_settings(len(given), order, rounds)
    if output is not None:
        check_destination(output)
    members = load_matching(given)
    if any(isinstance(member.decoder, NeuralDecoder) for member in members):
        raise DragomanError("a neural model cannot join an ensemble; use: dragoman rescore")
    decoders = [only_decoder(member.decoder, "join an ensemble") for member in members]
    translator = Translator(members[0].texts, untuned(decoders, order, rounds))
    return tuned_and_saved(translator, dev, tune, output, encoding, threads)


def tuned_and_saved(
    translator: Translator,
    dev: Pairs | None,
    tune: Objective,
    output: StrPath | None,
    encoding: str,
    threads: int | None,
) -> Translator:
    """The last steps in making one translator out of several."""
    if dev is not None:
        translator = translator.tune(dev, **asdict(tune), encoding=encoding, threads=threads)
    if output is not None:
        with stage("Saving"):
            translator.save(output)
    return translator


def load_matching(models: Iterable[Translator | StrPath]) -> list[Translator]:
    """Load those that are folders, and refuse models of different languages."""
    loaded = [each if isinstance(each, Translator) else load(each, lessons=None) for each in models]
    if len(kinds := list(dict.fromkeys(map(_kind, loaded)))) > 1:
        raise DragomanError(
            f"one model translates {kinds[0]}, and another {kinds[1]}; they must match"
        )
    return loaded


def _kind(translator: Translator) -> str:
    source, target = map(primary_code, translator.texts.languages)
    return f"{'tokenised' if translator.texts.tokenized else 'raw'} {source} to {target}"
