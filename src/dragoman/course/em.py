"""Model 1's EM, step by step, beside the counts that every alignment written out would give."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from dragoman.core.errors import DragomanError
from dragoman.course.layout import Table
from dragoman.course.word_tables import WordTable, new_trainer, textbook
from dragoman.text.corpus import Corpus

TOY_ENGLISH = ("the house", "the blue house", "the flower")
TOY_FRENCH = ("la maison", "la maison bleue", "la fleur")
MAX_CELLS = 100_000  # the sum of English length times French length
MAX_ENUMERATED = 200_000  # alignments
_MAX_LISTED = 50

Pair = tuple[Sequence[str], Sequence[str]]  # English, French


def explain_em(english: Corpus, french: Corpus, iterations: int = 2) -> Iterator[str]:
    """Lines that show each iteration of Model 1, without the null word."""
    if (cells := int(english.lengths @ french.lengths)) > MAX_CELLS:
        raise DragomanError(
            f"the text has {cells:,} pairs of words, and at most {MAX_CELLS:,} are shown; "
            "take fewer sentences with --pairs"
        )
    training = textbook("model1", iterations)
    trainer = new_trainer(english, french, training, threads=1)
    pairs = [
        (e, f)
        for e, f in zip(english, french)
        if e and f and max(len(e), len(f)) <= training.max_length
    ]
    ways = sum(len(e) ** len(f) for e, f in pairs)
    yield "Each French word f comes from one English word e of its sentence.\n"
    yield from (f"  {' '.join(e)}  |  {' '.join(f)}" for e, f in pairs)
    yield "\nt(f|e) starts uniform over the French words seen with e. In each iteration:"
    yield "  count = the sum, wherever e and f meet, of t(f|e) / (the sum of t(f|e') in that pair)"
    yield "  total = the sum of e's counts, and the new t(f|e) = count / total"
    if ways <= MAX_ENUMERATED:
        yield f"  enumerated = the same count, from the probabilities of all {ways:,} alignments"
    else:
        yield f"There are over {MAX_ENUMERATED:,} alignments, too many to enumerate; try --pairs."
    table = trainer.translation_table().to_dict()
    for step in trainer.iterate():
        yield f"\nIteration {step.number}: log-likelihood {step.forward:.4f} (base e)\n"
        if ways <= _MAX_LISTED:
            yield f"{_alignments_table(pairs, table)}\n"
        counts, new = trainer.expected_counts().to_dict(), trainer.translation_table().to_dict()
        enumerated = enumerated_counts(pairs, table) if ways <= MAX_ENUMERATED else None
        yield str(_step_table(table, counts, enumerated, new))
        if enumerated is not None:
            gap = max(abs(count - counts[e][f]) for (e, f), count in enumerated.items())
            yield f"\nLargest difference between the two counts: {gap:.1e}"
        table = new


def posteriors(pair: Pair, table: WordTable) -> dict[tuple[int, ...], float]:
    """P(a | e, f) of every alignment a, which gives each French word an English position."""
    english, french = pair
    logs = {
        links: sum(math.log(table[english[i]][f]) for i, f in zip(links, french))
        for links in product(range(len(english)), repeat=len(french))
    }
    highest = max(logs.values())
    total = sum(math.exp(log - highest) for log in logs.values())
    return {links: math.exp(log - highest) / total for links, log in logs.items()}


def enumerated_counts(pairs: Sequence[Pair], table: WordTable) -> dict[tuple[str, str], float]:
    """The expected number of links between each English and French word, by brute force."""
    counts: dict[tuple[str, str], float] = defaultdict(float)
    for english, french in pairs:
        for links, probability in posteriors((english, french), table).items():
            for i, f in zip(links, french):
                counts[english[i], f] += probability
    return counts


def _alignments_table(pairs: Sequence[Pair], table: WordTable) -> Table:
    rows = [
        [str(number), " ".join(f"{f}/{english[i]}" for i, f in zip(links, french)), f"{chance:.4f}"]
        for number, (english, french) in enumerate(pairs, 1)
        for links, chance in posteriors((english, french), table).items()
    ]
    return Table(["pair", "alignment", "P(a|e,f)"], rows, labels=2)


def _step_table(
    old: WordTable,
    counts: WordTable,
    enumerated: dict[tuple[str, str], float] | None,
    new: WordTable,
) -> Table:
    rows = []
    for e in sorted(old):
        total = sum(counts[e].values())
        for f in sorted(old[e]):
            check = [] if enumerated is None else [enumerated[e, f]]
            values = old[e][f], counts[e][f], *check, total, new[e][f]
            rows.append([e, f, *(f"{value:.4f}" for value in values)])
    checked = [] if enumerated is None else ["enumerated"]
    return Table(["e", "f", "t(f|e)", "count", *checked, "total", "new t(f|e)"], rows, labels=2)
