"""Which systems vote for each n-gram of some sentences' candidates."""

from functools import cached_property

import numpy as np

from dragoman.consensus.candidates import UTILITIES, Candidates
from dragoman.consensus.selection import Lists, tokens_of
from dragoman.core.hashtable import MISSING
from dragoman.core.ragged import offsets_from, row_of_each_value, sum_by, take_rows
from dragoman.core.types import Flags, Floats, Ids, Longs, Singles
from dragoman.metrics.ngrams import count_matches, find_ngrams, ngram_totals
from dragoman.metrics.scores import BLEU_ORDER
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines
from dragoman.text.vocabulary import Vocabulary

SUMMARIES = ("bias", "support", "opposition", "repeat", "support of parts")
_LEAST_SUPPORT = 1e-3


class Poll:
    """A claim says that a sentence's reference holds an n-gram, or holds it again.

    Each occurrence in a candidate makes one. A system's share of a claim is the probability of its
    candidates that make it.
    """

    def __init__(self, lists: Lists, systems: Longs, system_count: int) -> None:
        """`systems` has each candidate's; the probabilities of one system's candidates sum to 1."""
        self.lists, self.system_count = lists, system_count
        self.chunks = corpus_from_lines(lists.texts, 1)
        words = np.arange(len(self.chunks.vocabulary) + 1)
        self._pieces = tokens_of(Corpus(words[:-1].astype(np.int32), words, self.chunks.vocabulary))
        self.text = self._tokens(self.chunks.tokens, self.chunks.offsets)
        self.candidates = Candidates(self.text, lists.first, UTILITIES["bleu"])
        _, ids, repeats = self.candidates.ngrams
        starts, orders = np.nonzero(ids != MISSING)
        ngrams, repeats = ids[starts, orders], repeats[starts, orders]
        claim_counts = np.zeros(self.candidates.index.size, np.int32)
        np.maximum.at(claim_counts, ngrams, repeats + 1)
        self._first_claim = offsets_from(claim_counts)
        self.ngrams = row_of_each_value(self._first_claim)
        self._repeats = np.arange(len(self.ngrams)) - self._first_claim[self.ngrams]
        claims = self._first_claim[ngrams] + repeats
        self._starts, self.orders = np.zeros((2, len(self.ngrams)), np.int64)  # orders from zero
        self._starts[claims], self.orders[claims] = starts, orders
        voters = row_of_each_value(self.text.offsets)[starts]
        cells, size = claims * system_count + systems[voters], len(self.ngrams) * system_count
        shares = sum_by(cells, lists.probabilities[voters], size)
        self._shares = shares.astype(np.float32).reshape(-1, system_count)

    def __len__(self) -> int:
        """The number of sentences."""
        return len(self.lists.first) - 1

    @cached_property
    def features(self) -> Singles:
        """(claims, 2 * systems + summaries) agreement, disagreement, then SUMMARIES.

        A system disagrees when it lacks the n-gram although it has both of the next order down.
        """
        ids, is_long = self.candidates.ngrams.ids, self.orders > 0
        prefixes, suffixes = (
            self._first_claim[ids[self._starts + shift, self.orders - is_long]]
            for shift in (0, is_long)
        )
        shares = self._shares
        has_parts = np.where(is_long[:, None], shares[prefixes] * shares[suffixes], 1)
        mean = shares.mean(axis=1)
        support = np.log(mean + _LEAST_SUPPORT)
        opposition = np.log(1 - mean + 1 / self.system_count)
        parts = is_long * (support[prefixes] + support[suffixes])
        summaries = [np.ones_like(mean), support, opposition, self._repeats > 0, parts]
        return np.column_stack([shares, has_parts * (1 - shares), *summaries]).astype(np.float32)

    @cached_property
    def terms(self) -> tuple[Vocabulary, Ids]:
        """Words and pairs of words, and a row of those in each claim, padded with MISSING."""
        vocabulary, tokens = self.text.vocabulary.words, self.text.tokens.astype(np.int64)
        keys, pairs = np.unique(tokens << 32 | np.roll(tokens, -1), return_inverse=True)
        spelled = [
            f"{vocabulary[key >> 32]} {vocabulary[key & 0xFFFFFFFF]}" for key in keys.tolist()
        ]
        places, last = np.arange(BLEU_ORDER), self.orders[:, None]
        positions = np.minimum(self._starts[:, None] + places, len(tokens) - 1)
        rows = [
            np.where(places <= last, tokens[positions], MISSING),
            np.where(places < last, len(vocabulary) + pairs[positions], MISSING)[:, :-1],
        ]
        return Vocabulary(vocabulary + spelled), np.hstack(rows, dtype=np.int32)

    def truths(self, references: Corpus) -> Flags:
        """Which claims hold, given the tokens of each sentence's reference."""
        tokens = self.text.vocabulary.encode(references.vocabulary.words)[references.tokens]
        encoded = Corpus(tokens, references.offsets, self.text.vocabulary)
        index = self.candidates.index
        found = find_ngrams(index.table, encoded, np.arange(len(references)), BLEU_ORDER)
        counts = np.bincount(found[found != MISSING], minlength=index.size)
        return counts[self.ngrams] > self._repeats

    def statistics(
        self, counts: Floats, chunks: Ids, offsets: Longs, sentences: Longs
    ) -> tuple[Floats, Longs]:
        """The matches with these counts, and the totals, of any texts made of the poll's chunks."""
        text = self._tokens(chunks, offsets)
        matches = count_matches(self.candidates.index, counts, text, sentences)
        return matches, ngram_totals(text.lengths, BLEU_ORDER)

    def token_count(self, chunks: list[int]) -> int:
        offsets, rows = self._pieces.offsets, np.array(chunks, np.int64)
        return int((offsets[rows + 1] - offsets[rows]).sum())

    def _tokens(self, chunks: Ids, offsets: Longs) -> Corpus:
        tokens, first_token = take_rows(self._pieces.tokens, self._pieces.offsets, chunks)
        return Corpus(tokens, first_token[offsets], self._pieces.vocabulary)
