"""Word classes that also know how words end, so that a class model can see agreement."""

from collections import Counter

import numpy as np

from dragoman.core.types import Ids
from dragoman.core.workers import Workers
from dragoman.text.classes import word_classes
from dragoman.text.corpus import Corpus
from dragoman.text.tokenizer import bare
from dragoman.text.vocabulary import Numbering

LAST_LETTERS = 17  # the commonest, and one for all the others
_LEAST_COUNT = 4  # a rarer word's neighbours say less about it than its spelling does
_SUFFIX_LETTERS = 3


def inflected_classes(corpus: Corpus, clusters: int, workers: Workers) -> Ids:
    """A class for each word: its cluster and its last letter. Up to LAST_LETTERS for each cluster.

    Rare words with the same suffix and letter case are clustered as one.
    """
    words, numbering = corpus.vocabulary.words, Numbering()
    pooled = numbering.encode(
        word if count >= _LEAST_COUNT else _shape(bare(word))
        for word, count in zip(words, corpus.word_counts().tolist())
    )
    text = corpus.renumber(pooled, numbering.vocabulary(), workers.scratch)
    cluster_of_word = word_classes(text, clusters, workers)[pooled]
    letters = [bare(word)[-1:] for word in words]
    commonest = Counter(letters).most_common(LAST_LETTERS - 1)
    numbers = {letter: number for number, (letter, _) in enumerate(commonest, 1)}
    endings = np.array([numbers.get(letter, 0) for letter in letters], np.int32)
    _, classes = np.unique(cluster_of_word * LAST_LETTERS + endings, return_inverse=True)
    return classes.astype(np.int32)


def _shape(word: str) -> str:
    """No word has a space, so none is spelt like this."""
    return f"{word[:1].isupper()} {word[-_SUFFIX_LETTERS:]}"
