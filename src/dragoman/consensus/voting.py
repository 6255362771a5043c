"""How far to trust each system, learned from references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dragoman.consensus.marks import is_mark
from dragoman.consensus.poll import SUMMARIES, Poll
from dragoman.consensus.regression import Claims, fit, sigmoid
from dragoman.consensus.splicing import Words, spliced
from dragoman.core.paths import StrPath
from dragoman.core.ragged import sum_by
from dragoman.core.storage import Format, load_arrays, save_arrays
from dragoman.core.types import Floats, Ids, Longs
from dragoman.metrics.scores import BLEU_ORDER
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Numbering, Vocabulary

FORMAT = Format("set of combination weights", 1)
_BISECTIONS = 5
_LARGEST_WEIGHT = 1e6


@dataclass(frozen=True, eq=False)
class Voting:
    """Turns the systems' votes into the counts of n-grams to expect in the reference.

    A translation's gain is corpus BLEU against those counts, linearised at `precisions`.
    """

    weights: Floats  # (orders, features of a `Poll`)
    vocabulary: Vocabulary  # of terms: words and pairs of words
    term_weights: Floats  # how much likelier an n-gram is with each term in it, as log odds
    precisions: Floats  # (orders,)
    word_bonus: float  # stands in for the brevity penalty
    marks: Mapping[str, str] = field(default_factory=dict)  # replacements, made before any voting

    def __repr__(self) -> str:
        return f"<Voting of {self.system_count} systems>"

    @property
    def system_count(self) -> int:
        return (self.weights.shape[1] - len(SUMMARIES)) // 2

    @property
    def agreement(self) -> Floats:
        """(systems, orders) what a system adds to an n-gram's log odds by having it."""
        return self.weights[:, : self.system_count].T

    @property
    def disagreement(self) -> Floats:
        """(systems, orders) what it adds by having the n-gram's parts, but not the n-gram."""
        return self.weights[:, self.system_count : 2 * self.system_count].T

    @classmethod
    def learn(cls, polls: Sequence[Poll], references: Sequence[Corpus], splice: bool) -> "Voting":
        """From polls, and the tokens of their sentences' references."""
        numbering = Numbering()
        terms = [
            np.append(numbering.encode(names.words), -1)[ids]
            for names, ids in (poll.terms for poll in polls)
        ]
        claims = Claims(
            np.concatenate([poll.features for poll in polls]),
            np.concatenate([poll.orders for poll in polls]),
            np.concatenate(terms),
        )
        truths = np.concatenate([poll.truths(each) for poll, each in zip(polls, references)])
        systems = polls[0].system_count
        weights, term_weights = fit(claims, truths, 2 * systems, len(numbering))
        votes = claims.features[:, :systems].sum(axis=1)
        right, cast = (sum_by(claims.orders, each, BLEU_ORDER) for each in (votes * truths, votes))
        voting = cls(weights, numbering.vocabulary(), term_weights, (right + 1) / (cast + 2), 0.5)
        wanted = sum(len(each.tokens) for each in references)
        for step in range(_BISECTIONS):
            is_short = sum(voting._length(poll, splice) for poll in polls) < wanted
            change = (1 if is_short else -1) / 2 ** (step + 2)
            voting = replace(voting, word_bonus=voting.word_bonus + change)
        return voting

    def decide(self, poll: Poll, splice: bool) -> list[str]:
        """The best text for each sentence. A candidate that wins whole keeps its spacing."""
        best, improved = self._search(poll, splice)
        chunks = poll.chunks.vocabulary.words
        return [
            " ".join(chunks[chunk] for chunk in improved[sentence])
            if sentence in improved
            else poll.lists.texts[row]
            for sentence, row in enumerate(best)
        ]

    def save(self, path: StrPath) -> None:
        fields = {
            "terms": self.vocabulary.words,
            "word_bonus": self.word_bonus,
            "marks": dict(self.marks),
        }
        arrays = {name: getattr(self, name) for name in ("weights", "term_weights", "precisions")}
        save_arrays(path, FORMAT, fields, arrays)

    @classmethod
    def load(cls, path: StrPath) -> "Voting":
        stored = load_arrays(path, FORMAT)
        voting = cls(
            stored.array("weights", np.float64, 2),
            Vocabulary(stored.strings("terms")),
            stored.array("term_weights", np.float64),
            stored.array("precisions", np.float64),
            stored.field("word_bonus", float),
            stored.field("marks", dict),
        )
        stored.require(all(map(is_mark, voting.marks.values())), "marks")
        shape = (BLEU_ORDER, 2 * max(voting.system_count, 1) + len(SUMMARIES))
        stored.require(voting.weights.shape == shape, "weights")
        stored.require(len(voting.term_weights) == len(voting.vocabulary), "term_weights")
        precisions = voting.precisions
        is_positive = (precisions > 1 / _LARGEST_WEIGHT).all()
        stored.require(len(precisions) == BLEU_ORDER and is_positive, "precisions")
        numbers = np.concatenate([voting.weights.ravel(), voting.term_weights, [voting.word_bonus]])
        stored.require((np.abs(numbers) < _LARGEST_WEIGHT).all(), "weights")
        return voting

    def _length(self, poll: Poll, splice: bool) -> int:
        best, improved = self._search(poll, splice)
        kept = [row for sentence, row in enumerate(best) if sentence not in improved]
        return int(poll.text.lengths[kept].sum()) + sum(map(poll.token_count, improved.values()))

    def _search(self, poll: Poll, splice: bool) -> tuple[list[int], dict[int, Words]]:
        """Each sentence's best candidate, and any better text spliced from several."""
        names, terms = poll.terms
        known = self.vocabulary.encode(names.words)
        term_weights = np.append(self.term_weights, 0.0)[known]
        logits = Claims(poll.features, poll.orders, terms).logits(self.weights, term_weights)
        counts = sum_by(poll.ngrams, sigmoid(logits), poll.candidates.index.size)

        def gain(chunks: Ids, offsets: Longs, sentences: Longs) -> Floats:
            matches, totals = poll.statistics(counts, chunks, offsets, sentences)
            lengths = totals[:, 0]
            return (matches / self.precisions - totals).mean(axis=1) + self.word_bonus * lengths

        sentences = poll.candidates.sentences
        gains = gain(poll.chunks.tokens, poll.chunks.offsets, sentences)
        rankings = np.split(np.lexsort([-gains, sentences]), poll.lists.first[1:-1])
        improved = spliced(poll.chunks, rankings, gains, gain) if splice else {}
        return [int(ranking[0]) for ranking in rankings], improved
