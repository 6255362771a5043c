"""Sentence alignment, mining and cleaning, on Hansard text that is spoiled in known ways.

    python benchmarks/bitext.py [align] [mine] [clean] [--dev]

`--dev` makes the tasks from training sittings; defaults are tuned on those alone.
"""

import gzip
import random
import sys
import tempfile
import time
import unicodedata
from pathlib import Path

from measure import DATA, DRAGOMAN, run

NLTK_FILES = 5  # its time is quadratic: all the files would take it an hour


def read_sitting(path):
    sides = (path.with_suffix(end).read_text("utf-8").split("\n") for end in (".f", ".e"))
    return [(f.strip(), e.strip()) for f, e in zip(*sides) if f.strip() and e.strip()]


def sittings(part):
    paths = sorted((DATA / "hansard/Training").glob("hansard*.f"))
    chosen = {"seed": paths[:-58], "dev": paths[-58:]}.get(part)
    return list(map(read_sitting, chosen or sorted((DATA / "hansard/Testing").glob("hansard*.f"))))


def letters(text):
    return "".join(filter(str.isalnum, text.lower()))


def distinct_pairs(documents):
    """Without a pair that repeats the letters of either side of an earlier one."""
    seen, pairs = set(), []
    for pair in (pair for document in documents for pair in document):
        keys = {(n, letters(side)) for n, side in enumerate(pair)}
        if not keys & seen:
            pairs.append(pair)
        seen |= keys
    return pairs


def f1(found, truth):
    right = len(found & truth)
    precision, recall = right / max(len(found), 1), right / len(truth)
    return f"F1 {2 * right / (len(found) + len(truth)):.3f} (P {precision:.3f}, R {recall:.3f})"


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def rows(path):
    return [line.split("\t") for line in path.read_text("utf-8").split("\n")[:-1]]


def gzipped(name):
    return gzip.decompress((DATA / name).read_bytes()).decode().split("\n")[:-1]


def ascii_only(text):
    return unicodedata.normalize("NFD", text.replace("’", "'")).encode("ascii", "ignore").decode()


def delete_and_merge(pairs, rng):
    """A tenth of the pairs lose a side, or have one merged with the next. Lines count from 1."""
    sides, beads, pairs = ([], []), set(), pairs[::-1]
    while pairs:
        parts, chance, side = [[text] for text in pairs.pop()], rng.random(), rng.randrange(2)
        if chance < 0.05:
            parts[side] = []
        elif chance < 0.1 and pairs:
            parts = [[*part, text] for part, text in zip(parts, pairs.pop())]
            parts[side] = [" ".join(parts[side])]
        if all(parts):
            beads.add(
                tuple(tuple(range(len(s) + 1, len(s) + len(p) + 1)) for s, p in zip(sides, parts))
            )
        for lines, part in zip(sides, parts):
            lines += part
    return *sides, beads


def links(beads):
    return {(file, i, j) for file, sources, targets in beads for i in sources for j in targets}


def align(part, folder):
    from nltk.translate.gale_church import align_blocks

    rng = random.Random(0)
    truth, found, peers, seconds = set(), set(), set(), [0, 0, 0]
    for file, pairs in enumerate(sittings(part)):
        source, target, beads = delete_and_merge(pairs, rng)
        truth |= {(file, *bead) for bead in beads}
        files = write(folder / "fr", source), write(folder / "en", target)
        ours = run(*DRAGOMAN, "corpus", "align", *files, "--details", stdout=folder / "out")
        seconds[0] += ours.seconds
        for row in rows(folder / "out"):
            found.add((file, *(tuple(map(int, cell.split(","))) for cell in row[2:])))
        if file < NLTK_FILES:
            started = time.perf_counter()
            linked = align_blocks(list(map(len, source)), list(map(len, target)))
            seconds[1:] = seconds[1] + ours.seconds, seconds[2] + time.perf_counter() - started
            peers |= {(file, i + 1, j + 1) for i, j in linked}
    print(f"align, {file + 1} files: beads {f1(found, truth)}; {seconds[0]:.1f} s")
    print(f"  links {f1(links(found), links(truth))}")
    found, truth = (links(bead for bead in each if bead[0] < NLTK_FILES) for each in (found, truth))
    print(f"  the first {NLTK_FILES}: links {f1(found, truth)}; {seconds[1]:.1f} s")
    print(f"  NLTK on those: links {f1(peers, truth)}; {seconds[2]:.1f} s")


def haystacks(documents, needles, same_debates=True, others=5000):
    """Two lists of sentences, and the pairs among them.

    The other sentences come from two separate runs of sittings, or else from Common Voice.
    """
    pairs, rng = distinct_pairs(documents), random.Random(0)
    true = rng.sample(pairs, needles)
    taken = set(true)
    rest, half = [pair for pair in pairs if pair not in taken], (len(pairs) - needles) // 2
    pools = [pair[0] for pair in rest[:half]], [pair[1] for pair in rest[half:]]
    if not same_debates:  # without accents, like the Hansard
        pools = [
            list(map(ascii_only, gzipped(f"langid/train/{code}.txt.gz"))) for code in ("fr", "en")
        ]
    sides = [[pair[side] for pair in true] + rng.sample(pools[side], others) for side in (0, 1)]
    return *(rng.sample(side, len(side)) for side in sides), set(true)


def mine(part, folder):
    known = list(map("\t".join, distinct_pairs(sittings("seed"))))
    documents = sittings("seed") + sittings("dev") + sittings("test")
    attested = {tuple(map(letters, pair)) for document in documents for pair in document}
    for needles, same_debates in ((500, False), (500, True), (0, True)):
        source, target, truth = haystacks(sittings(part), needles, same_debates)
        among = "other debates" if same_debates else "Common Voice"
        files = write(folder / "fr", source), write(folder / "en", target)
        for size in (0, 20_000, len(known)):
            options = ["--known", write(folder / "seed.tsv", known[:size])] if size else []
            took = run(*DRAGOMAN, "corpus", "mine", *files, *options, stdout=folder / "out")
            found = set(map(tuple, rows(folder / "out")))
            result = f1(found, truth) if needles else f"{len(found)} found"
            print(f"mine {needles} pairs among {among}, seed of {size:,}: {result}; {took}")
            repeats = sum(tuple(map(letters, pair)) in attested for pair in found - truth)
            print(f"  {repeats} of the {len(found - truth)} false ones are pairs in some sitting")


def spoil(pairs, rng):
    """The pairs with a fifth of them spoiled, and the line numbers of those."""
    codes = "de", "es", "it", "nl", "pt"
    foreign = [line for code in codes for line in gzipped(f"langid/test/sentences/{code}.txt.gz")]
    spoiled, lines = list(pairs), set(rng.sample(range(1, len(pairs)), len(pairs) // 5))
    for line in sorted(lines):
        pair, side, way = list(pairs[line]), rng.randrange(2), rng.randrange(4)
        if way == 0:
            pair = spoiled[rng.randrange(line)]
        else:
            neighbour = pairs[(line + rng.choice((-1, 1))) % len(pairs)]
            pair[side] = (rng.choice(foreign), pair[1 - side], neighbour[side])[way - 1]
        spoiled[line] = tuple(pair)
    return spoiled, {line + 1 for line in lines}


def clean(part, folder):
    pairs = distinct_pairs(sittings(part))
    for size in (len(pairs), 2000):
        spoiled, truth = spoil(pairs[:size], random.Random(0))
        corpus, rejected = write(folder / "pairs.tsv", map("\t".join, spoiled)), folder / "rejected"
        options = "--source", "fr", "--target", "en", "--rejected", rejected
        took = run(*DRAGOMAN, "corpus", "clean", corpus, *options)
        found = {int(row[3].rpartition(" ")[2]) for row in rows(rejected)}
        print(f"clean {size:,} pairs: {f1(found, truth)}; {took}")


if __name__ == "__main__":
    tasks = [task for task in (align, mine, clean) if task.__name__ in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        for task in tasks or (align, mine, clean):
            task("dev" if "--dev" in sys.argv else "test", Path(scratch))
