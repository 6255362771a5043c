"""Training on labelled text, and calibrating on a part of it that is held out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextvars import copy_context
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.core.types import Floats, Longs, Singles
from dragoman.langid.calibration import Calibration
from dragoman.langid.estimation import estimate
from dragoman.langid.features import MAX_LANGUAGES, Features, FeatureTable
from dragoman.langid.letters import Alphabet, Spelled
from dragoman.langid.model import Model
from dragoman.langid.profiles import profile
from dragoman.langid.settings import Method

_HELD_OUT_EVERY = 10
_CALIBRATION_PIECES = 6000
_PIECE_WORDS = (1, 2, 1, 2, 4, 16)
_PROFILE_WORDS = 10_000


class Material(NamedTuple):
    """What there is to learn one language from."""

    lines: Sequence[str]
    held_out: Sequence[str]  # learned from too, once it has served for calibration
    word_counts: Mapping[str, float]
    features: int  # how many to keep

    @classmethod
    def of(cls, lines: Sequence[str], features: int) -> "Material":
        """From text alone, holding out every tenth line."""
        kept = list(lines)
        del kept[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
        return cls(kept, lines[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY], {}, features)


class _Language(NamedTuple):
    letters: str
    features: Features
    profile: tuple[Longs, Singles]


def train(materials: Mapping[str, Material], threads: int | None = None) -> Model:
    if not 2 <= len(materials) <= MAX_LANGUAGES:
        raise DragomanError(
            f"found {len(materials)} languages; give text in 2 to {MAX_LANGUAGES} of them"
        )
    with stage("Calibrating"):
        calibrations = _calibrate(fit(materials, threads), [m.held_out for m in materials.values()])
    whole = {name: m._replace(lines=[*m.lines, *m.held_out]) for name, m in materials.items()}
    with stage("Learning the languages"):
        return replace(fit(whole, threads), calibrations=calibrations)


def fit(materials: Mapping[str, Material], threads: int | None = None) -> Model:
    """An uncalibrated model, which has not seen the held-out text."""
    context = copy_context()  # in which the stages of counting stay silent
    learned = list(
        parallel_map(lambda item: context.copy().run(_learn, *item), materials.items(), threads)
    )
    letters, features, profiles = zip(*learned)
    table = FeatureTable.pack(list(features))
    profile_keys, profile_logps = map(np.stack, zip(*profiles))
    calibrations = np.tile(Calibration(), (len(Method), 1))
    return Model(list(materials), list(letters), table, profile_keys, profile_logps, calibrations)


def _learn(name: str, material: Material) -> _Language:
    counts = _count_words(material)
    if not counts:
        raise DragomanError(f"the text of {name!r} has no letters; give sentences in that language")
    words = sorted(counts, key=counts.__getitem__, reverse=True)
    letters = "".join(sorted(set("".join(words))))
    spelled = Spelled.of_words(words)
    numbers = np.array([counts[word] for word in words], np.float64)
    commonest = Spelled(spelled.letters, spelled.offsets[: _PROFILE_WORDS + 1])
    features = estimate(spelled, numbers, material.features)
    return _Language(letters, features, profile(commonest, numbers))


def _count_words(material: Material) -> dict[str, float]:
    counts: dict[str, float] = {}
    chunks = Counter(chunk for line in material.lines for chunk in line.split())
    for source in (chunks, material.word_counts):
        texts = list(source)
        spelled = Alphabet.of(texts).spell(texts)
        repeated = np.repeat(list(source.values()), spelled.word_counts())
        for word, count in zip(spelled.words(), repeated.tolist()):
            counts[word] = counts.get(word, 0) + count
    return counts


def _calibrate(model: Model, held_out: list[Sequence[str]]) -> Floats:
    """Fit each method's calibration to words, word pairs and longer pieces."""
    pieces, truth = [], []
    for language, lines in enumerate(held_out):
        words = [word for line in lines[:_CALIBRATION_PIECES] for word in line.split()]
        start = 0
        for piece in range(_CALIBRATION_PIECES // len(held_out)):
            end = start + _PIECE_WORDS[piece % len(_PIECE_WORDS)]
            if end <= len(words):
                pieces.append(" ".join(words[start:end]))
                truth.append(language)
            start = end
    if not pieces:
        return model.calibrations
    spelled = Alphabet("".join(model.letters)).spell(pieces)
    allowed, flat = np.ones(len(held_out), np.bool_), np.zeros(len(held_out), np.float32)
    lengths, languages = np.diff(spelled.offsets), np.array(truth)
    scores = (model.scores(spelled, allowed, method) for method in Method)
    return np.array([Calibration.fit(each, lengths, flat, languages) for each in scores])
