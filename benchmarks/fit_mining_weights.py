"""Print new weights for src/dragoman/bitext/evidence.py, fitted on training sittings.

The rounds depend on the present weights, so paste the result in and run it once more.
"""

import numpy as np
from bitext import distinct_pairs, haystacks, sittings

from dragoman.bitext.evidence import WEIGHTS
from dragoman.bitext.mining import Miner
from dragoman.formats.parallel_text import ParallelText
from dragoman.search.phrase_weights import logistic_regression

known, rows = distinct_pairs(sittings("seed")), []
for same_debates in (True, False):
    source, target, truth = haystacks("dev", 500, same_debates)
    for seed in (0, 2000, 20_000):
        miner = Miner((source, target), ParallelText.from_pairs(known[:seed]), None)
        *_, (pairs, features) = miner.rounds()
        signs = [1 if (source[i], target[j]) in truth else -1 for i, j in pairs]
        rows.append(features * np.array(signs)[:, None])
rows = np.concatenate(rows)
for name, weight in zip(WEIGHTS, logistic_regression(rows, np.ones(len(rows)))):
    print(f'    "{name}": {weight:.2f},')
