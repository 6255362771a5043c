"""The language identifier that users hold."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.strings import listed
from dragoman.core.threads import parallel_map
from dragoman.core.types import Floats, Singles
from dragoman.formats.language_codes import primary_code
from dragoman.langid.calibration import Calibration
from dragoman.langid.letters import Alphabet
from dragoman.langid.model import Model
from dragoman.langid.settings import FEATURES, Method
from dragoman.lm.settings import choose

UNDETERMINED = "und"
_DEFAULT_MODEL = Path(__file__).with_name("default.langid")
_SHARD_CHARACTERS = 1 << 17


class Detection(NamedTuple):
    language: str  # `und` if the text has no letter that a candidate language uses
    confidence: float  # the probability that it is right; 0 for `und`


class LanguageIdentifier:
    """Tells the language of texts. Make one with `load` or `train`."""

    def __init__(self, model: Model, prior: Floats) -> None:
        self._model = model
        self._prior = prior / prior.sum()
        self._allowed = prior > 0
        with np.errstate(divide="ignore"):
            self._log_prior = np.log(self._prior).astype(np.float32)
        self._alphabet = Alphabet("".join(np.array(model.letters, object)[self._allowed]))

    def __repr__(self) -> str:
        return f"<LanguageIdentifier of {len(self.languages)} languages>"

    @classmethod
    def load(cls, path: StrPath | None = None) -> "LanguageIdentifier":
        """A saved model, or the one that comes with Dragoman."""
        return cls(*Model.load(_DEFAULT_MODEL if path is None else path))

    @classmethod
    def train(
        cls,
        texts: Mapping[str, Iterable[str]],
        *,
        features: int = FEATURES,
        threads: int | None = None,
    ) -> "LanguageIdentifier":
        """Learn from each language's lines, keeping about `features` n-grams and words of it."""
        from dragoman.langid.training import Material, train

        if features < 1:
            raise DragomanError(f"cannot keep {features} features; ask for some thousands")
        materials = {name: Material.of(listed(texts[name]), features) for name in sorted(texts)}
        return cls(train(materials, threads), np.ones(len(materials)))

    def save(self, path: StrPath) -> None:
        self._model.save(path, self._prior)

    @property
    def languages(self) -> list[str]:
        """The candidates."""
        return [name for name, allowed in zip(self._model.languages, self._allowed) if allowed]

    def restricted(self, languages: Iterable[str]) -> "LanguageIdentifier":
        """An identifier that chooses among these languages alone, which are equally likely."""
        prior = np.zeros_like(self._prior)
        prior[[self._index(language) for language in listed(languages)]] = 1
        return self._with(prior)

    def with_prior(self, prior: Mapping[str, float]) -> "LanguageIdentifier":
        """An identifier that expects these languages with these probabilities.

        What they leave of 1 goes to the other candidates, in their present proportions.
        """
        total = sum(prior.values())
        if not (min(prior.values(), default=0) >= 0 and total <= 1 + 1e-9):
            raise DragomanError("a prior is probabilities that add up to 1 or less, such as fr=0.6")
        named, others = [self._index(language) for language in prior], self._prior.copy()
        others[named] = 0
        others *= 0 if math.isclose(total, 1) else (1 - total) / (others.sum() or 1)
        others[named] = list(prior.values())
        return self._with(others)

    def detect(self, text: str, method: str = Method.COMBINED) -> Detection:
        return self._detect([text], choose(Method, method))[0]

    def detect_all(
        self, texts: Iterable[str], method: str = Method.COMBINED, *, threads: int | None = None
    ) -> list[Detection]:
        chosen = choose(Method, method)
        found = parallel_map(lambda part: self._detect(part, chosen), _sharded(texts), threads)
        return [detection for part in found for detection in part]

    def probabilities(
        self, texts: Iterable[str], method: str = Method.COMBINED, *, threads: int | None = None
    ) -> Singles:
        """A row for each text and a column for each of `languages`. A row of zeros is `und`."""
        chosen = choose(Method, method)
        parts = parallel_map(lambda part: self._posteriors(part, chosen), _sharded(texts), threads)
        return np.concatenate([part[:, self._allowed] for part in parts])

    def _detect(self, texts: Sequence[str], method: Method) -> list[Detection]:
        posteriors = self._posteriors(texts, method)
        best = posteriors.argmax(axis=1)
        confidences = posteriors[np.arange(len(best)), best]
        names = np.array([*self._model.languages, UNDETERMINED], object)
        languages = names[np.where(confidences > 0, best, -1)]
        return list(map(Detection, languages.tolist(), confidences.tolist()))

    def _posteriors(self, texts: Sequence[str], method: Method) -> Singles:
        spelled = self._alphabet.spell(texts)
        scores, lengths = (
            self._model.scores(spelled, self._allowed, method),
            np.diff(spelled.offsets),
        )
        calibration = Calibration(*self._model.calibrations[list(Method).index(method)])
        posteriors = calibration.posteriors(scores, lengths, self._log_prior)
        posteriors[lengths == 0] = 0
        return posteriors

    def _index(self, language: str) -> int:
        known = self._model.languages
        for name in (language, primary_code(language)):
            if name in known:
                return known.index(name)
        raise DragomanError(f"the model does not know {language!r}; choose from {' '.join(known)}")

    def _with(self, prior: Floats) -> "LanguageIdentifier":
        if not prior.any():
            raise DragomanError("no language is left to choose from; allow at least one")
        return LanguageIdentifier(self._model, prior)


def _sharded(texts: Iterable[str]) -> list[list[str]]:
    lines = listed(texts)
    offsets = offsets_from([len(text) + 16 for text in lines])  # empty texts take room too
    return [lines[start:end] for start, end in shards(offsets, _SHARD_CHARACTERS)] or [[]]
