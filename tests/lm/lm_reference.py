"""Slow, literal definitions to test against."""

import math
import random
from collections import Counter
from functools import cache

from hypothesis import strategies as st

SMOOTHERS = ["kneser-ney", "witten-bell", "good-turing", "add-delta", "mle"]
LN_10 = math.log(10)

sentences = st.lists(st.sampled_from("abcdefg"), max_size=7)
corpora = st.lists(sentences, min_size=1, max_size=25).filter(any)


def zipf_text(lines=600):
    chance = random.Random(0)
    return [[f"w{int(chance.paretovariate(0.5))}" for _ in range(8)] for _ in range(lines)]


def ngram_counts(rows, order):
    return Counter(
        tuple(row[start : start + length])
        for row in rows
        for length in range(1, order + 1)
        for start in range(len(row) - length + 1)
    )


def padded(corpus):
    return [["<s>", *sentence, "</s>"] for sentence in corpus]


def textbook(corpus, order, smoothing, delta=1):
    """p(word, context), by the formulas of Chen and Goodman."""
    counts = ngram_counts(padded(corpus), order)
    del counts["<s>",]
    size = sum(len(ngram) == 1 for ngram in counts) + 1
    if smoothing == "kneser-ney":
        preceded = Counter(ngram[1:] for ngram in counts)
        counts = Counter({ngram: preceded[ngram] or count for ngram, count in counts.items()})

    @cache
    def followers(context):
        return {ngram[-1]: count for ngram, count in counts.items() if ngram[:-1] == context}

    @cache
    def discounts(length):
        n = Counter(count for ngram, count in counts.items() if len(ngram) == length)
        if n[1] and n[2] and n[3]:
            y = n[1] / (n[1] + 2 * n[2])
            found = [r - (r + 1) * y * n[r + 1] / n[r] for r in (1, 2, 3)]
            if min(found) > 1e-9:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def probability(word, context):
        context = tuple(context)[max(len(context) - order + 1, 0) :]
        seen = followers(context)
        count, total = seen.get(word, 0), sum(seen.values())
        if smoothing == "add-delta":
            return (count + delta) / (total + delta * size)
        shorter = probability(word, context[1:]) if context else 1 / size
        if not total:
            return shorter
        if smoothing == "mle":
            return count / total
        if smoothing == "witten-bell":
            return (count + len(seen) * shorter) / (total + len(seen))
        d = discounts(len(context) + 1)
        spare = sum(d[min(each, 3)] for each in seen.values())
        return (count - d[min(count, 3)] + spare * shorter) / total

    return probability


def arpa_entries(text):
    """From each n-gram to its log10 probability and back-off."""
    rows = [line.split("\t") for line in text.split("\n") if "\t" in line]
    return {
        tuple(words.split(" ")): (float(logp), float(rest[0]) if rest else 0.0)
        for logp, words, *rest in rows
    }


def arpa_text(entries, order):
    sections = [[ngram for ngram in entries if len(ngram) == n] for n in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(each)}" for n, each in enumerate(sections, 1))]
    for length, ngrams in enumerate(sections, 1):
        lines += ["", f"\\{length}-grams:"]
        for ngram in ngrams:
            logp, backoff = entries[ngram]
            lines.append(f"{logp}\t{' '.join(ngram)}" + f"\t{backoff}" * (length < order))
    return "\n".join([*lines, "", "\\end\\", ""])


def backed_off(entries, context, word):
    """The log10 probability that the ARPA format defines."""
    if (*context, word) in entries:
        return entries[*context, word][0]
    return entries.get(tuple(context), (0, 0))[1] + backed_off(entries, context[1:], word)


def total_after(model, start, begin=True):
    return sum(math.exp(logp) for _, logp in model.next_words(start, None, begin=begin))
