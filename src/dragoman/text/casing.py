"""Truecasing: taking away the capital that only marks a sentence's start, and putting it back."""

from collections.abc import Sequence

import numpy as np
import regex

from dragoman.core.compile import kernel
from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.types import Bytes, Ids, Longs
from dragoman.text.corpus import Corpus, join_tokens
from dragoman.text.tokenizer import JOINER, bare, is_literal
from dragoman.text.vocabulary import Numbering

_OTHER, _WORD, _END = range(3)
_SENTENCE_ENDS = frozenset(".!?。！？")
_STARTS_ANOTHER_SENTENCE = regex.compile(r"[.!?]\W+\p{Lu}")
_DOTTED_I_LANGUAGES = ("tr", "az")


def truecase(corpus: Corpus, scratch: Scratch = IN_MEMORY) -> Corpus:
    """Give each sentence's first word the spelling that it most often has inside sentences.

    A word never seen inside a sentence is lower-cased if most other first words are.
    """
    words = corpus.vocabulary.words
    kinds = np.fromiter(map(_kind, words), np.uint8, len(words))
    first_counts = np.zeros(len(words), np.int64)
    for part in corpus.parts():
        np.add.at(first_counts, part.tokens[_sentence_starts(part, kinds)], 1)
    inner_counts = corpus.word_counts() - first_counts
    usual = {_fold(words[word]): words[word] for word in _rising(inner_counts)}
    firsts = np.flatnonzero(first_counts).tolist()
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

    def recased(part: Corpus) -> Ids:
        tokens, starts = part.tokens.copy(), _sentence_starts(part, kinds)
        tokens[starts] = replacement[tokens[starts]]
        return tokens

    tokens = join_tokens(map(recased, corpus.parts()), scratch)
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


def _kind(token: str) -> int:
    return _WORD if _is_word(token) else _END if _ends_sentence(token) else _OTHER


def _rising(counts: np.ndarray) -> list[int]:
    """The words that occur, rarest first."""
    order = np.argsort(counts, kind="stable")
    return order[counts[order] > 0].tolist()


def _sentence_starts(corpus: Corpus, kinds: Bytes) -> Longs:
    positions = np.empty(len(corpus.tokens), np.int64)
    return positions[: _find_starts(corpus.tokens, corpus.offsets, kinds, positions)]


@kernel
def _find_starts(tokens: Ids, offsets: Longs, kinds: Bytes, positions: Longs) -> int:
    """List the first word of each line, and the first after each full stop."""
    found = 0
    for sentence in range(len(offsets) - 1):
        at_start = True
        for position in range(offsets[sentence], offsets[sentence + 1]):
            kind = kinds[tokens[position]]
            if at_start and kind == _WORD:
                positions[found] = position
                found += 1
            at_start = kind == _END or (at_start and kind != _WORD)
    return found
