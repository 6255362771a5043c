"""Print new weights for src/dragoman/bitext/evidence.py, fitted on training sittings.

None of them is among those of `bitext.py --dev`. The rounds depend on the present weights, so after
a large change paste the result in and run it once more.
"""

import codecs
import re
import zlib
from typing import NamedTuple

import numpy as np
from bitext import distinct_pairs, haystacks, sittings

from dragoman.bitext import evidence
from dragoman.bitext.mining import Miner
from dragoman.formats.parallel_text import ParallelText
from dragoman.search.phrase_weights import logistic_regression


class Task(NamedTuple):
    sittings: slice
    needles: int
    others: int  # sentences a side
    seeds: tuple[int, ...]
    cipher: int = 0  # the percentage of French words
    joined: int = 1  # sentences on a line


TASKS = [
    Task(slice(252, 304), 600, 4000, (0, 10_000)),
    Task(slice(304, 356), 600, 3000, (0, 2000), cipher=50),
    Task(slice(100, 130), 500, 4000, (0, 20_000)),
    Task(slice(130, 160), 600, 2000, (0, 500), cipher=70),
    Task(slice(160, 190), 150, 600, (0, 5000), cipher=30),
    Task(slice(190, 220), 100, 4000, (0, 2000)),
    Task(slice(220, 252), 800, 1000, (0,)),
    Task(slice(280, 330), 600, 4000, (40_000,)),
    Task(slice(230, 260), 60, 100, (0, 1000)),
    Task(slice(110, 120), 100, 450, (0, 1000), joined=2),
    Task(slice(260, 290), 300, 1000, (0, 5000), joined=2),
    Task(slice(140, 150), 60, 600, (0, 300), joined=3),
    Task(slice(170, 180), 0, 300, (0, 2000), joined=2),
]


def joined(pairs, count):
    runs = zip(*(pairs[start::count] for start in range(count)))
    return [tuple(map(" ".join, zip(*run))) for run in runs]


def in_cipher(pairs, percentage):
    """Other languages share fewer spellings than French and English."""

    def respell(word):
        chosen = zlib.crc32(word[0][:4].encode()) % 100 < percentage
        return codecs.encode(word[0], "rot13") if chosen else word[0]

    return [(re.sub(r"\b[a-z]+\b", respell, french), english) for french, english in pairs]


def last_rounds():
    """Each task's candidates, with a sign for each: 1 if it is true, or else -1."""
    documents = sittings("seed")
    known = distinct_pairs(documents[:100])
    for task in TASKS:
        texts = [
            in_cipher(joined(each, task.joined), task.cipher) for each in documents[task.sittings]
        ]
        source, target, truth = haystacks(texts, task.needles, others=task.others)
        for size in task.seeds:
            seed = ParallelText.from_pairs(in_cipher(known[:size], task.cipher))
            *_, last = Miner((source, target), seed, None).rounds()
            pairs = last.candidates.tolist()
            yield last, np.array([1 if (source[i], target[j]) in truth else -1 for i, j in pairs])


def fit(rounds):
    def weights(features):
        rows = np.concatenate([features(each) * signs[:, None] for each, signs in rounds])
        return logistic_regression(rows, np.ones(len(rows)))

    own = weights(lambda each: each.features)
    rivals = weights(lambda each: evidence.rival_features(each.candidates, each.features @ own))
    words, pairs = np.split(own.round(3), [2 * len(evidence.WORD_WEIGHTS)])
    return {
        "WORD_WEIGHTS": dict(zip(evidence.WORD_WEIGHTS, map(tuple, words.reshape(-1, 2).tolist()))),
        "PAIR_WEIGHTS": dict(zip(evidence.PAIR_WEIGHTS, pairs.tolist())),
        "RIVAL_WEIGHTS": dict(zip(evidence.RIVAL_WEIGHTS, rivals.round(3).tolist())),
    }


if __name__ == "__main__":
    for name, table in fit(list(last_rounds())).items():
        print(f"{name} = {{", *(f'    "{key}": {table[key]},' for key in table), "}", sep="\n")
