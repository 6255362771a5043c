"""Fuzzy matching against a RapidFuzz scan, and TMX import against translate-toolkit.

    python benchmarks/memory.py [--times 1 10] [--queries 300]

The memory is the distinct Hansard training pairs, English to French; queries are from the test
set. A memory N times the size adds copies in which each word is, one time in four, another word
drawn from the corpus.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import DATA, run
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dragoman import Memory
from dragoman.formats.bilingual.tmx_writing import write_tmx
from dragoman.formats.bilingual.units import Unit
from dragoman.memory.comparison import scores
from dragoman.memory.words import analyzer
from dragoman.text.vocabulary import Numbering

OURS = """import sys
from dragoman.formats.bilingual.files import open_bilingual
for unit in open_bilingual(sys.argv[1]).units: unit.source, unit.target"""
TOOLKIT = """import sys
from translate.storage.tmx import tmxfile
for unit in tmxfile.parsefile(sys.argv[1]).units: unit.source, unit.target"""
# A child's peak memory starts from its parent's, so imports are timed before the memory is built.


def hansard_pairs(part="Training"):
    pairs = {}
    for english in sorted((DATA / "hansard" / part).glob("hansard*.e")):
        sides = (path.read_text().splitlines() for path in (english, english.with_suffix(".f")))
        pairs |= dict.fromkeys(zip(*sides))
    return list(pairs)


def enlarged(pairs, times):
    rng = random.Random(0)
    words = [word for source, _ in pairs for word in source.split()]
    yield from pairs
    for _ in range(times - 1):
        for source, target in pairs:
            varied = (rng.choice(words) if rng.random() < 0.25 else w for w in source.split())
            yield " ".join(varied), target


class Scan:
    """RapidFuzz at its best: each token is one character, and words are scanned only if needed."""

    def __init__(self, pairs):
        self.pairs = pairs
        self.numbering = Numbering()
        self.levels = list(zip(*(self.encode(source) for source, _ in pairs)))

    def encode(self, text):
        rows = analyzer("en").tokens(text)[:2]
        return ["".join([chr(self.numbering[token] + 1) for token in row]) for row in rows]

    def matches(self, query):
        found = set()
        for text, choices in zip(self.encode(query), self.levels):
            if text and len({self.pairs[entry] for entry in found}) < 5:
                similarity = Levenshtein.normalized_similarity
                rows = process.extract(
                    text, choices, scorer=similarity, score_cutoff=0.2999, limit=None
                )
                distinct = {self.pairs[row[2]]: row[1] for row in rows[:100]}
                percents = [int(score * 100 + 1e-6) for score in distinct.values()][:5]
                is_decided = not found and len(percents) == 5 and choices is self.levels[0]
                least = percents[-1] / 100 - 1e-6 if is_decided else 0
                found |= {row[2] for row in rows if row[1] >= least}
        return found

    def ranked(self, query, found):
        """Left out of the scan's time."""
        rows = [
            (self.pairs[n][0] == query, scores(query, self.pairs[n][0], "en"), n) for n in found
        ]
        best = {}
        for exact, percents, entry in sorted(rows, reverse=True):
            if exact or max(percents[:2]) >= 30:
                best.setdefault(self.pairs[entry], percents)
        return list(best.items())[:5]


def timed(function, queries):
    results, seconds = [], []
    for query in queries:
        started = time.process_time()
        results.append(function(query))
        seconds.append(time.process_time() - started)
    return results, statistics.mean(seconds) * 1e3, statistics.quantiles(seconds, n=20)[-1] * 1e3


def compare_matching(pairs, queries):
    Memory("en", "fr", pairs[:5000]).matches(queries[0])  # loads the kernels
    started = time.process_time()
    memory = Memory("en", "fr", pairs)
    memory.matches(queries[0])
    print(f"{len(pairs):,} pairs: indexed in {time.process_time() - started:.1f} s of CPU")
    ours, mean, slow = timed(memory.matches, queries)
    scan = Scan(pairs)
    theirs, scan_mean, _ = timed(scan.matches, queries)
    same = sum(
        [(match.entry.unit[:2], match.scores) for match in matches] == scan.ranked(query, found)
        for query, matches, found in zip(queries, ours, theirs)
    )
    print(f"  Dragoman {mean:.2f} ms a query (95th percentile {slow:.2f})")
    print(f"  RapidFuzz {scan_mean:.2f} ms, {scan_mean / mean:.1f} times as long")
    print(f"  the same top five for {same} of {len(queries)} queries")


def compare_import(folder):
    path = Path(folder, "hansard.tmx")
    run(sys.executable, __file__, "--write", path)
    print(f"TMX import, {path.stat().st_size / 1e6:.0f} MB")
    ours, theirs = (run(sys.executable, "-c", script, path) for script in (OURS, TOOLKIT))
    print(f"  Dragoman {ours}; translate-toolkit {theirs}: {theirs.seconds / ours.seconds:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--no-import", action="store_true")
    parser.add_argument("--write", help="only write the memory as TMX, here")
    options = parser.parse_args()
    if options.write:
        write_tmx(options.write, (Unit(*pair) for pair in hansard_pairs()), ("en", "fr"))
        return
    if not options.no_import:
        with tempfile.TemporaryDirectory() as folder:
            compare_import(folder)
    pairs = hansard_pairs()
    queries = (DATA / "hansard/eval/test.en").read_text().splitlines()
    for times in options.times:
        compare_matching(list(enlarged(pairs, times)), queries[:: len(queries) // options.queries])


if __name__ == "__main__":
    main()
