"""Where the largest Model 1 goes wrong on held-out text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest

import numpy as np
from rapidfuzz.distance import Levenshtein

from dragoman.core.types import Floats
from dragoman.course.layout import Block, Heading, Plot, Table
from dragoman.course.report.material import ORDERS, Material, Sentences, figures

_SHOWN = 10
_LENGTHS = {"1-5": 1, "6-8": 6, "9-11": 9, "12-14": 12, "15-20": 15, "over 20": 21}


def error_section(material: Material) -> Iterator[Block]:
    test = material.held_out
    output = material.translate(material.decoder(), test)
    references, scores = [each[0] for each in test.references], test.scores(output)
    yield (
        f"Model 1 from {material.sizes[-1]:,} pairs, on the {len(output):,} held-out sentences. "
        "Any difference from the one reference counts as an error, even a fair paraphrase."
    )
    yield Heading("Unknown words")
    yield from _unknown_words(material, scores)
    yield Heading("Missing and extra words")
    yield from _missing_and_extra(output, references)
    yield Heading("Word order")
    yield _word_order(output, references)
    yield Heading("BLEU by length")
    yield from _by_length(test.french, scores)
    yield Heading("The commonest confusions")
    yield "Words replaced in a shortest edit of the output into the reference, if neither has both."
    rows = [[*pair, str(n)] for pair, n in confusions(output, references).most_common(_SHOWN)]
    yield Table(["Output", "Reference", "Times"], rows, labels=2)


def swapped_pairs(output: Sequence[str], reference: Sequence[str]) -> tuple[int, int]:
    """Among words that occur once in each: the pairs in opposite order, and all pairs.

    >>> swapped_pairs(["the", "house", "blue", "!"], ["the", "blue", "house"])
    (1, 3)
    """
    ours, theirs = Counter(output), Counter(reference)
    places = [reference.index(word) for word in output if ours[word] == theirs[word] == 1]
    return sum(a > b for a, b in combinations(places, 2)), len(places) * (len(places) - 1) // 2


def confusions(output: Sentences, references: Sentences) -> Counter[tuple[str, str]]:
    """
    >>> confusions([["the", "home"]], [["the", "house"]])
    Counter({('home', 'house'): 1})
    """
    found: Counter[tuple[str, str]] = Counter()
    for ours, theirs in zip(output, references):
        for edit in Levenshtein.editops(ours, theirs):
            i, j = edit.src_pos, edit.dest_pos
            if edit.tag == "replace" and ours[i] not in theirs and theirs[j] not in ours:
                found[ours[i], theirs[j]] += 1
    return found


def _unknown_words(material: Material, scores: Floats) -> Iterator[Block]:
    french, trained_on = material.held_out.french, material.pairs[1]
    rows, tokens = [], sum(map(len, french))
    for size in material.sizes:
        known = trained_on.select(np.arange(size)).compact().vocabulary
        unknown = [[word for word in words if word not in known] for words in french]
        affected = np.array(list(map(bool, unknown)))
        shares = sum(map(len, unknown)) / tokens, affected.mean()
        rows.append([f"{size:,}", *(f"{share:.1%}" for share in shares)])
    yield Table(["Pairs", "French tokens unknown", "Sentences with one"], rows)
    if affected.any() and not affected.all():
        commonest = Counter(word for words in unknown for word in words).most_common(_SHOWN)
        yield (
            f"Unknown words are copied. At n = 2, sentences with one score "
            f"{scores[affected, 1].mean():.3f}, and the others {scores[~affected, 1].mean():.3f}. "
            f"The commonest: {', '.join(f'{word} ({count})' for word, count in commonest)}."
        )


def _missing_and_extra(output: Sentences, references: Sentences) -> Iterator[Block]:
    missing: Counter[str] = Counter()
    extra: Counter[str] = Counter()
    for ours, theirs in zip(map(Counter, output), map(Counter, references)):
        missing.update(theirs - ours)
        extra.update(ours - theirs)
    written, wanted = sum(map(len, output)), sum(map(len, references))
    yield (
        f"Of the references' {wanted:,} tokens, {missing.total() / wanted:.1%} are missing. "
        f"Of the output's {written:,}, {extra.total() / written:.1%} are extra."
    )
    lists = ([f"{word} ({n})" for word, n in each.most_common(_SHOWN)] for each in (missing, extra))
    yield Table(["Missing", "Extra"], list(zip_longest(*lists, fillvalue="")), labels=2)


def _word_order(output: Sentences, references: Sentences) -> str:
    swapped, pairs = np.array(list(map(swapped_pairs, output, references))).T
    shuffled = sum(a != b and sorted(a) == sorted(b) for a, b in zip(output, references))
    return (
        f"Words that occur once in both output and reference make {pairs.sum():,} pairs, of which "
        f"{swapped.sum():,} are in the wrong order. Sentences with such a pair: "
        f"{(swapped > 0).mean():.1%}. Sentences whose only fault is their order: {shuffled}."
    )


def _by_length(french: Sentences, scores: Floats) -> Iterator[Block]:
    bins = np.digitize(list(map(len, french)), list(_LENGTHS.values()))
    groups = {name: scores[bins == n] for n, name in enumerate(_LENGTHS, 1) if n in bins}
    means = np.array([group.mean(axis=0) for group in groups.values()])
    rows = [[name, str(len(groups[name])), *figures(row)] for name, row in zip(groups, means)]
    yield Table(["French tokens", "Sentences", *ORDERS], rows)
    yield Plot("French tokens", "Mean BLEU", list(groups), dict(zip(ORDERS, means.T.tolist())))
