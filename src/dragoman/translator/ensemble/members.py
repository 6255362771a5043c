"""One decoder of an ensemble, and how it searches with everyone's hypotheses in view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dragoman.consensus.candidates import check_scale
from dragoman.core.types import Floats
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder
from dragoman.decode.language_models import Reader
from dragoman.decode.options import Source
from dragoman.decode.results import Space
from dragoman.forest.batch import finite_scores
from dragoman.forest.derivations import DerivationArrays
from dragoman.forest.forest import Forest
from dragoman.lm.encoding import mark
from dragoman.lm.query import BEGIN_WORD, SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.lm.scoring import score_tokens
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import UNKNOWN
from dragoman.translator.ensemble.agreement import Agreement
from dragoman.translator.recipe import CLASS_LM

AGREEMENT = "agreement"  # the decoder's feature that holds the weighted sum of the ensemble's


class Listed(NamedTuple):
    """A member's best translations of one sentence."""

    derivations: DerivationArrays
    text: Corpus
    own_scores: Floats  # the member's, without the agreement


class Turn(NamedTuple):
    """What one member found for one sentence."""

    space: Space
    weights: Weights  # of the forest's features
    scale: float

    def opinion(self) -> Forest:
        """The forest as `Agreement.gather` takes it."""
        forest = self.space.forest
        scores = finite_scores(self.scale * forest.edge_scores(self.weights)).astype(np.float32)
        return Forest(forest.arrays._replace(features=scores[:, np.newaxis]), forest.vocabulary)

    def listed(self, count: int) -> Listed:
        found = self.space.forest.kbest_arrays(self.weights, count)
        text = Corpus(found.words, found.first_word, self.space.forest.vocabulary)
        own = [weight * (name != AGREEMENT) for name, weight in self.weights.items()]
        return Listed(found, text, found.features @ own)


@dataclass(frozen=True, eq=False)
class Member:
    decoder: Decoder
    scale: float  # a derivation's probability follows exp(scale * score)
    weights: Weights  # of the features of `Agreement`

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def alone(self, sources: Sequence[Source]) -> Iterator[Turn]:
        for space in self.decoder.lattices(sources, threads=1):
            yield Turn(space, self.decoder.weights, self.scale)

    def class_scores(self, text: Corpus) -> Floats:
        """Each translation's log p under the class model, less that of as many average words.

        A word that the member does not know counts as average. Without such a model, all do.
        """
        if CLASS_LM not in self.decoder.readers:
            return np.zeros(len(text))
        model, class_of_word = self.decoder.readers[CLASS_LM]
        words = self.decoder.table.target_vocabulary.encode(text.vocabulary.words)
        classes, known = np.full(len(words), UNKNOWN_WORD, np.int32), words != UNKNOWN
        classes[known] = class_of_word[words[known]]
        tokens = mark(classes, text.tokens, text.offsets)
        scores = score_tokens(model.arrays, model.begin_state, tokens)
        logs, counts = scores.ln_probabilities, ~np.isin(tokens, (UNKNOWN_WORD, BEGIN_WORD))
        surplus = (logs - logs[counts].mean(dtype=np.float64)) * counts
        return np.add.reduceat(surplus, scores.offsets[:-1], dtype=np.float64)

    def advised(self, source: Source, agreement: Agreement) -> Turn:
        """Search with the agreement as one more language model."""
        model, table = agreement.language_model(self.weights.vector), self.decoder.table
        first, proposed = len(SPECIAL_WORDS), model.vocabulary.words[len(SPECIAL_WORDS) :]
        # The words that this table lacks land in the spare slot at the end.
        of_word = np.full(len(table.target_vocabulary) + 1, UNKNOWN_WORD, np.int32)
        of_word[table.target_vocabulary.encode(proposed)] = first + np.arange(len(proposed))
        *earlier, last = self.decoder.weights.items()
        decoder = replace(
            self.decoder,
            readers={
                **self.decoder.readers,
                AGREEMENT: Reader(model, of_word.take(table.word_of_symbol)),
            },
            weights=Weights(dict([*earlier, (AGREEMENT, 1.0), last])),
        )
        return Turn(next(decoder.lattices([source], threads=1)), decoder.weights, self.scale)
