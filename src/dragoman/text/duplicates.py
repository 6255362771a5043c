"""Finding equal sentences by their hashes."""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.types import Ids, Longs
from dragoman.text.corpus import Corpus


def sentence_keys(*sides: Corpus) -> Longs:
    """A 64-bit hash of each sentence's word ids, taken over all the sides together."""
    keys = np.zeros(len(sides[0]), np.int64)
    for side in sides:
        _extend_keys(side.tokens, side.offsets, keys)
    return keys


@kernel
def _extend_keys(tokens: Ids, offsets: Longs, keys: Longs) -> None:
    for sentence in range(len(keys)):
        key = mix(keys[sentence], offsets[sentence + 1] - offsets[sentence])
        for position in range(offsets[sentence], offsets[sentence + 1]):
            key = mix(key, tokens[position])
        keys[sentence] = key
