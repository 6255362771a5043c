"""Word-for-word translation under a bigram model and a table of t(french | english)."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import chain

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.weights import Weights
from dragoman.course.bigrams import language_model
from dragoman.course.conversions import Conversions, Nested
from dragoman.course.preprocessing import END, START, without_markers
from dragoman.course.word_tables import NULL
from dragoman.decode.decoder import Decoder, Search
from dragoman.decode.features import feature_names
from dragoman.decode.language_models import Reader
from dragoman.decode.options import Source
from dragoman.lm.model import LanguageModel
from dragoman.rules.table import RuleTable
from dragoman.rules.words import CHANNEL, NULL_WORD, word_table
from dragoman.text.vocabulary import Numbering, Vocabulary

# Chosen on the Hansard dev set; see benchmarks/course.py.
SMOOTHING = "witten-bell"
WEIGHTS = Weights({CHANNEL: 1.0, "lm": 0.9, "distortion": 0.6, "words": 0.0})
SEARCH = Search(beam=1000)

_FIXED_WEIGHTS = {"phrases": 0.0, "unknown": 0.0}
_LEAST_DELTA = 1e-12  # without smoothing, an unseen bigram is a last resort
_LEAST_SHARE = 1e-4  # of a French word's highest t(f | e), for another English word to be tried


def decode(
    french: str,
    LM: Nested,
    AM: Nested,
    smoothing: bool | str = SMOOTHING,
    delta: float = 0,
    *,
    weights: Mapping[str, float] | None = None,
    search: Search = SEARCH,
) -> str:
    """The best English for a preprocessed French sentence, with the markers that it has.

    Unknown words are copied. The dictionaries are converted on first use, and remembered.

    Args:
        smoothing: Of the language model, with `delta`, as in `lm_prob`.
        weights: Changes to the weights of "channel" (log t), "lm", "distortion" (minus the
            distance jumped) and "words" (minus the length).

    >>> LM = {"uni": {"the": 1, "house": 1}, "bi": {"the": {"house": 1}}}
    >>> decode("SENTSTART la maison SENTEND", LM, {"the": {"la": 1}, "house": {"maison": 1}})
    'SENTSTART the house SENTEND'
    """
    decoder = word_decoder(LM, AM, smoothing, delta, weights=weights, search=search)
    (best,) = decoder.best([Source(without_markers(french))])
    given = french.split()
    return " ".join([*[START] * (START in given), *best.words, *[END] * (END in given)])


def word_decoder(
    LM: Nested,
    AM: Nested,
    smoothing: bool | str = SMOOTHING,
    delta: float = 0,
    *,
    weights: Mapping[str, float] | None = None,
    search: Search = SEARCH,
) -> Decoder:
    """The decoder behind `decode`."""
    model = language_model(LM, *((smoothing, delta) if smoothing else (True, _LEAST_DELTA)))
    table = _TABLES.get(AM, len)
    readers = {"lm": _reader(model, table.target_vocabulary)}
    values = {**_FIXED_WEIGHTS, **WEIGHTS.updated(weights or {})}
    in_order = Weights({name: values[name] for name in feature_names(table, readers)})
    return Decoder(table, readers, in_order, search=search)


@lru_cache(8)
def _reader(model: LanguageModel, english: Vocabulary) -> Reader:
    return Reader(model, model.encode(english.words))


def _as_table(AM: Nested) -> RuleTable:
    if not (isinstance(AM, Mapping) and all(isinstance(row, Mapping) for row in AM.values())):
        raise DragomanError("AM must hold probabilities as AM[english][french]")
    # Sorted, so that ties do not depend on the order in which the dictionary was filled.
    english, french = Vocabulary(sorted(AM.keys() - {START, END})), Numbering()
    rows = [AM[word] for word in english.words]
    sources = french.encode(chain.from_iterable(rows))
    targets = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    chances = np.fromiter(chain.from_iterable(row.values() for row in rows), np.float64)
    if len(wrong := np.flatnonzero(~((chances >= 0) & (chances < 1.001)))):
        entry = f"AM[{english.words[targets[wrong[0]]]!r}][{list(french)[sources[wrong[0]]]!r}]"
        raise DragomanError(f"{entry} is {chances[wrong[0]]}; give probabilities, from 0 to 1")
    if not chances.any():
        raise DragomanError("AM has no translations; give t(f | e) as AM[english][french]")
    targets[targets == english.ids.get(NULL)] = NULL_WORD
    highest = np.zeros(len(french))
    np.maximum.at(highest, sources, chances)
    kept = chances > _LEAST_SHARE * highest[sources]
    return word_table(sources[kept], targets[kept], chances[kept], (french.vocabulary(), english))


_TABLES = Conversions(_as_table)
