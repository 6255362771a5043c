"""What a language identifier has learned, and its file."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dragoman.core.paths import StrPath
from dragoman.core.ragged import are_within
from dragoman.core.storage import Format, load_arrays, save_arrays
from dragoman.core.types import Flags, Floats, Longs, Singles
from dragoman.langid import markov
from dragoman.langid.features import FeatureTable
from dragoman.langid.letters import Spelled
from dragoman.langid.profiles import PROFILE_SIZE, Profiles
from dragoman.langid.settings import Method

_FORMAT = Format("language identifier", 1)
_LARGEST_NUMBER = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    languages: list[str]
    letters: list[str]  # for each language, all that it uses
    table: FeatureTable
    profile_keys: Longs  # (languages, PROFILE_SIZE)
    profile_logps: Singles  # (languages, PROFILE_SIZE)
    calibrations: Floats  # (methods, 2) the fields of a `Calibration`

    @cached_property
    def _profiles(self) -> Profiles:
        return Profiles(self.profile_keys, self.profile_logps)

    def scores(self, spelled: Spelled, allowed: Flags, method: Method) -> Singles:
        """(texts, languages) scores, which mean something only for the allowed languages."""
        if method in (Method.COMBINED, Method.MARKOV):
            return markov.score_texts(self.table, spelled, allowed, method == Method.COMBINED)
        return self._profiles.score_texts(spelled, allowed, method)

    def save(self, path: StrPath, prior: Floats) -> None:
        arrays = {
            "prior": prior,
            "profile_keys": self.profile_keys,
            "profile_logps": self.profile_logps,
            "calibrations": self.calibrations,
            **self.table._asdict(),
        }
        save_arrays(path, _FORMAT, {"languages": self.languages, "letters": self.letters}, arrays)

    @classmethod
    def load(cls, path: StrPath) -> tuple["Model", Floats]:
        """The model, and the prior that was saved with it."""
        stored = load_arrays(path, _FORMAT)
        languages, letters = stored.strings("languages"), stored.strings("letters")
        prior = stored.array("prior", np.float64)
        stored.require(len(set(languages)) == len(languages) == len(letters) == len(prior), "names")
        stored.require(are_within(prior, 2) and prior.any(), "prior")
        table = FeatureTable(
            stored.array("buckets", np.int32),
            stored.array("entries", np.int32),
            stored.array("rows", np.int8, 2),
        )
        stored.require(table.is_sound(len(languages)), "features")
        keys = stored.array("profile_keys", np.int64, 2)
        logps = stored.array("profile_logps", np.float32, 2)
        stored.require(keys.shape == logps.shape == (len(languages), PROFILE_SIZE), "profiles")
        stored.require(are_within(logps, 1, -_LARGEST_NUMBER), "profiles")
        calibrations = stored.array("calibrations", np.float64, 2)
        stored.require(calibrations.shape == (len(Method), 2), "calibrations")
        stored.require(are_within(calibrations, _LARGEST_NUMBER), "calibrations")
        return cls(languages, letters, table, keys, logps, calibrations), prior
