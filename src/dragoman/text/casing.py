"""Truecasing: taking away the capital that only marks a sentence's start, and putting it back."""

from collections.abc import Sequence

import numpy as np
import regex

from dragoman.core.types import Flags
from dragoman.text.corpus import Corpus
from dragoman.text.tokenizer import JOINER, bare, is_literal
from dragoman.text.vocabulary import Numbering

_SENTENCE_ENDS = frozenset(".!?。！？")
_STARTS_ANOTHER_SENTENCE = regex.compile(r"[.!?]\W+\p{Lu}")
_DOTTED_I_LANGUAGES = ("tr", "az")


def truecase(corpus: Corpus) -> Corpus:
    """Give each sentence's first word the spelling that it most often has inside sentences.

    A word never seen inside a sentence is lower-cased if most other first words are.
    """
    words = corpus.vocabulary.words
    is_first = _sentence_starts(corpus)
    inner_counts = np.bincount(corpus.tokens[~is_first], minlength=len(words))
    usual = {_fold(words[word]): words[word] for word in _rising(inner_counts)}
    firsts = np.flatnonzero(np.bincount(corpus.tokens[is_first], minlength=len(words))).tolist()
    spellings = {word: usual.get(_fold(words[word])) for word in firsts}
    mostly_lower = 2 * sum(map(str.islower, filter(None, spellings.values()))) > sum(
        map(bool, spellings.values())
    )
    numbering = Numbering(corpus.vocabulary.ids)
    replacement = np.arange(len(words), dtype=np.int32)
    for word, spelling in spellings.items():
        if not is_literal(words[word]):
            guess = _fold(words[word]) if mostly_lower and words[word].istitle() else words[word]
            replacement[word] = numbering[spelling or guess]
    tokens = np.where(is_first, replacement[corpus.tokens], corpus.tokens)
    return Corpus(tokens, corpus.offsets, numbering.vocabulary())


def restore_case(tokens: Sequence[str], source: Sequence[str], language: str = "") -> list[str]:
    """Capitalise a truecased translation as its source is capitalised.

    >>> restore_case(["¿￭", "qué", "￭?"], ["What", "￭?"])
    ['¿￭', 'Qué', '￭?']
    """
    source_words = [bare(token) for token in source if not is_literal(token)]
    text = " ".join(source_words)
    if text.isupper() and sum(len(word) > 1 and word.isalpha() for word in source_words) > 1:
        return [token if is_literal(token) else _upper(token, language) for token in tokens]
    has_more_sentences = _STARTS_ANOTHER_SENTENCE.search(text) is not None
    at_start = not next(filter(str.isalnum, text), "").islower()
    cased = list(tokens)
    for position, token in enumerate(tokens):
        if at_start and _is_word(token) and not token.lstrip(JOINER).startswith("<"):
            if token.islower() and not is_literal(token):
                lead = len(token) - len(token.lstrip(JOINER)) + 1
                cased[position] = _upper(token[:lead], language).title() + token[lead:]
            at_start = False
        elif has_more_sentences and _ends_sentence(token):
            at_start = True
    return cased


def _upper(text: str, language: str) -> str:
    return (text.replace("i", "İ") if language in _DOTTED_I_LANGUAGES else text).upper()


def _fold(token: str) -> str:
    # A left joiner means nothing at a sentence's start, and scripts without spaces lack it there.
    return token.lstrip(JOINER).replace("İ", "i").lower()


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def _ends_sentence(token: str) -> bool:
    return token.lstrip(JOINER) in _SENTENCE_ENDS


def _rising(counts: np.ndarray) -> list[int]:
    """The words that occur, rarest first."""
    order = np.argsort(counts, kind="stable")
    return order[counts[order] > 0].tolist()


def _sentence_starts(corpus: Corpus) -> Flags:
    """Which tokens are the first word of a line, or the first after a full stop."""
    words = corpus.vocabulary.words
    is_word = np.fromiter(map(_is_word, words), np.bool_, len(words))[corpus.tokens]
    is_end = np.fromiter(map(_ends_sentence, words), np.bool_, len(words))[corpus.tokens]
    word_positions = np.flatnonzero(is_word)
    following = np.searchsorted(word_positions, np.append(corpus.offsets, np.flatnonzero(is_end)))
    is_first = np.zeros(len(corpus.tokens), np.bool_)
    is_first[word_positions[following[following < len(word_positions)]]] = True
    return is_first
