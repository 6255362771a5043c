"""What a forest says about n-grams: expected counts, posteriors and the expected length."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dragoman.consensus.contexts import BEGIN, END, GAP, Contexts, new_line, spell, split_by_context
from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, new_table, pack, set_default
from dragoman.core.ragged import row_of_each_value, sum_by
from dragoman.core.types import Array, Floats, Ids, Longs, Singles
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.batch import ForestBatch
from dragoman.forest.posteriors import edge_posteriors
from dragoman.metrics.ngrams import find_ngrams
from dragoman.text.corpus import Corpus

NGRAM = np.dtype(
    [
        ("prefix", np.int32),  # all but the last word; for a unigram, -1 - its sentence
        ("word", np.int32),  # the last
        ("order", np.int32),
        ("sentence", np.int32),
        ("begins", np.bool_),  # with BEGIN
    ],
    align=True,
)
_USUAL_OCCURRENCES = 2  # for each symbol and order
_USUAL_REPEATS = 4


class Occurrences(NamedTuple):
    """The n-grams that each edge adds to a derivation. Those of two sentences never share an id."""

    table: Longs  # pack(prefix, word) -> id
    ngrams: Array  # of NGRAM
    first: Longs  # (edges + 1,) offsets into `ids`
    ids: Ids


@dataclass(frozen=True, eq=False)
class Evidence:
    """The n-gram statistics of a batch of forests. N-grams include those with BEGIN and END."""

    batch: ForestBatch  # split by context; a label is the original edge
    order: int
    edge_posteriors: Floats
    occurrences: Occurrences

    @classmethod
    def gather(
        cls, batch: ForestBatch, edge_scores: Floats, order: int, floor: float
    ) -> "Evidence":
        """With probabilities that follow exp(score), less edges of posterior under `floor`."""
        split, contexts = split_by_context(batch, edge_scores, order, floor)
        forest = split.arrays
        posteriors = edge_posteriors(forest, edge_scores[forest.labels], split.goals).edges
        room = _USUAL_OCCURRENCES * order * (len(forest.symbols) + 2)
        while True:
            distinct = room // _USUAL_REPEATS
            first = np.zeros(len(posteriors) + 1, np.int64)
            table, ngrams = new_table(distinct), np.empty(distinct, NGRAM)
            found = Occurrences(table, ngrams, first, np.empty(room, np.int32))
            size = _list_ngrams(forest, split.goals, contexts, new_line(forest, order), found)
            if size != MISSING:
                found = found._replace(ngrams=ngrams[:size], ids=found.ids[: first[-1]])
                return cls(split, order, posteriors, found)
            room *= 2

    @cached_property
    def counts(self) -> Floats:
        """Each n-gram's expected count (DeNero, Chiang and Knight 2009)."""
        _, ngrams, first, ids = self.occurrences
        return sum_by(ids, self.edge_posteriors.repeat(np.diff(first)), len(ngrams))

    @cached_property
    def posteriors(self) -> Floats:
        """The chance that each n-gram occurs, approximated as by Kumar et al. (2009).

        It is exact for one that no derivation holds twice.
        """
        forest, ids = self.batch.arrays, self.occurrences.ids
        heads = row_of_each_value(forest.first_edge.astype(np.int64)).astype(np.int32)
        edges = row_of_each_value(self.occurrences.first).astype(np.int32)
        firsts = np.full(len(self.counts), MISSING, np.int32)
        chains = _Chains(firsts, np.empty(len(ids), np.int32), edges, heads)
        _chain(ids, chains)
        found, highest = np.empty(len(firsts)), np.zeros(len(forest.first_edge))
        _approximate(forest, self.edge_posteriors, chains, highest, found)
        return found

    @cached_property
    def plain_orders(self) -> Ids:
        """Each n-gram's order, or zero if it holds an end of the sentence."""
        ngrams = self.occurrences.ngrams
        return ngrams["order"] * ~(ngrams["begins"] | (ngrams["word"] == END))

    @cached_property
    def totals(self) -> Floats:
        """(sentences, order) the expected number of n-grams. The first column is the length."""
        width = self.order + 1
        cells = self.occurrences.ngrams["sentence"] * width + self.plain_orders
        return sum_by(cells, self.counts, len(self.batch) * width).reshape(-1, width)[:, 1:]

    def edge_sums(self, values: Array) -> Singles:
        """For each edge, the sum of the rows of `values` that belong to the n-grams it adds."""
        sums = np.zeros((len(self.edge_posteriors), values.shape[1]), np.float32)
        _sum_rows(self.occurrences, np.ascontiguousarray(values, np.float32), sums)
        return sums

    def look_up(self, values: Floats, text: Corpus, sentence: int) -> Floats:
        """(tokens, order) the values of the n-grams that start at each token of some translations.

        It is zero for one that the forest lacks. The text is in the batch's vocabulary.
        """
        ids = find_ngrams(self.occurrences.table, text, np.full(len(text), sentence), self.order)
        return np.where(ids == MISSING, 0.0, values[ids])

    def by_ngram(self, values: Floats, sentence: int) -> dict[tuple[str, ...], float]:
        """Counts or posteriors, by the words of a sentence's n-grams that hold neither end."""
        wanted = (self.occurrences.ngrams["sentence"] == sentence) & (self.plain_orders > 0)
        return {
            self._words(ngram): float(values[ngram]) for ngram in np.flatnonzero(wanted).tolist()
        }

    def _words(self, ngram: int) -> tuple[str, ...]:
        if ngram < 0:
            return ()
        record = self.occurrences.ngrams[ngram]
        return (*self._words(record["prefix"]), self.batch.vocabulary.words[record["word"]])


class _Chains(NamedTuple):
    """Each n-gram's occurrences as a linked list, in the order of their edges."""

    first: Ids  # (n-grams,)
    next: Ids  # (occurrences,)
    edges: Ids  # (occurrences,)
    heads: Ids  # (edges,)


@kernel
def _list_ngrams(
    forest: ForestArrays, goals: Longs, contexts: Contexts, line: Ids, found: Occurrences
) -> int:
    """Returns the number of distinct n-grams, or MISSING if out of room."""
    order = contexts.words.shape[1] // 2
    distinct = used = sentence = 0
    for node in range(len(forest.first_edge) - 1):
        sentence += node > goals[sentence]
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            tails = forest.tails[forest.first_tail[edge] :]
            size = spell(forest, edge, tails, contexts, contexts.ends[node], line)
            if size * order > min(len(found.ids) - used, len(found.ngrams) - distinct):
                return MISSING
            for start in range(size):
                prefix, stop = -1 - sentence, min(size, start + order)
                for last in range(start, stop if stop > line[start, 1] else start):
                    if line[last, 0] == GAP:
                        break
                    ngram = set_default(found.table, pack(prefix, line[last, 0]), distinct)
                    if ngram == distinct:
                        new = found.ngrams[ngram]
                        new.prefix, new.word, new.order = prefix, line[last, 0], last + 1 - start
                        new.sentence, new.begins = sentence, line[start, 0] == BEGIN
                        distinct += 1
                    found.ids[used] = prefix = ngram
                    used += last >= line[start, 1]  # else the tail has it already
            found.first[edge + 1] = used
    return distinct


@kernel
def _chain(ids: Ids, chains: _Chains) -> None:
    for occurrence in range(len(ids) - 1, -1, -1):
        chains.next[occurrence] = chains.first[ids[occurrence]]
        chains.first[ids[occurrence]] = occurrence


@kernel
def _approximate(
    forest: ForestArrays, posteriors: Floats, chains: _Chains, highest: Floats, found: Floats
) -> None:
    """An edge adds to an n-gram what its posterior has over any edge below that adds it too.

    `highest` holds that for each node, from the n-gram's first edge to its last.
    """
    for ngram in range(len(found)):
        occurrence, total = chains.first[ngram], 0.0
        edge = first = chains.edges[occurrence]
        while occurrence != MISSING and total < 1:
            below, head = 0.0, chains.heads[edge]
            for slot in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
                below = max(below, highest[forest.tails[slot]])
            while occurrence != MISSING and chains.edges[occurrence] == edge:
                total += max(posteriors[edge] - below, 0.0)
                below, occurrence = max(below, posteriors[edge]), chains.next[occurrence]
            highest[head] = max(highest[head], below)
            edge += 1
        for node in range(chains.heads[first], chains.heads[edge - 1] + 1):
            highest[node] = 0.0
        found[ngram] = min(total, 1.0)


@kernel
def _sum_rows(occurrences: Occurrences, values: Singles, sums: Singles) -> None:
    for edge in range(len(sums)):
        for occurrence in range(occurrences.first[edge], occurrences.first[edge + 1]):
            for column in range(sums.shape[1]):
                sums[edge, column] += values[occurrences.ids[occurrence], column]
