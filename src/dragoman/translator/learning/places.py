"""Where in a match's translation an edit's words might go, and how likely each place is."""

from itertools import pairwise

import numpy as np

from dragoman.core.types import Flags, Floats
from dragoman.decode.decoder import Decoder
from dragoman.rules.table import DISCONTINUOUS, MONOTONE, NO_NODE, ORIENTATIONS, SWAP
from dragoman.text.tokenizer import JOINER, bare
from dragoman.translator.learning.candidates import Candidates
from dragoman.translator.learning.edits import Match, Piece
from dragoman.translator.learning.linking import runs
from dragoman.translator.sentences import Sentence

_HYPHEN = f"{JOINER}-{JOINER}"
_CLITIC = f"{JOINER}'"  # how one such as 's starts


def possible_places(
    sentence: Sentence, match: Match, edit: Piece, partners: dict[int, int]
) -> list[int]:
    """Where the words that it replaces were, or else beside its neighbours' translations.

    A place is the match's word that the edit would come before.
    """
    links, tokens = match.links, edit.tokens(sentence)
    before = max((old for old, new in partners.items() if new < tokens[0]), default=-1)
    after = min((old for old in partners if old > before), default=len(links))
    if holes := runs(links[before + 1 : after].sum(axis=0) > 0):
        return [start for start, _ in holes]
    if before < 0 and not bare(sentence.tokens[tokens[-1]]).isalnum():  # an opening that is set off
        return [0]
    linked = np.flatnonzero(links.any(axis=1))
    neighbours = [*linked[linked <= before][-1:], *linked[linked >= after][:1]]
    places = [place for n in neighbours for run in runs(_whole(match, n)) for place in run[::-1]]
    ends = [0] * (before < 0) + [links.shape[1]] * (after == len(links))
    inside = {n for n, word in enumerate(match.words) if word.startswith(_CLITIC)}
    return [place for place in dict.fromkeys(ends + places) if place not in inside] or [0]


def habits(
    decoder: Decoder, sentence: Sentence, match: Match, edit: Piece, partners: dict[int, int]
) -> Floats:
    """For every place, the log probability that the edit's words would move as it has them do.

    A frame hides the source's order, and with it all that the model knows of reordering.
    """
    table, tokens = decoder.table, edit.tokens(sentence)
    words = sentence.source.words[edit.start : edit.end]
    nodes = table.match(table.source_vocabulary.encode(words))[:, 0]
    found = Candidates.of(decoder, nodes[nodes != NO_NODE])
    if not found.rules.reordering.size:
        return np.zeros(len(match.words) + 1)
    logs = np.log(found.probabilities @ np.exp(found.rules.reordering))
    # The words that translate the token before the edit, and the one after it.
    beside = np.zeros((2, len(match.words) + 2), np.bool_)  # with the sentence's ends
    beside[0, 0], beside[1, -1] = tokens[0] == 0, tokens[-1] == len(sentence.tokens) - 1
    for old, new in partners.items():
        if new in (tokens[0] - 1, tokens[-1] + 1):
            beside[int(new > tokens[0]), 1:-1] = _whole(match, old)
    previous, following = (
        np.select(list(side), [MONOTONE, SWAP], DISCONTINUOUS)
        for side in (beside[:, :-1], beside[::-1, 1:])
    )
    return logs[previous] + logs[ORIENTATIONS + following]


def _whole(match: Match, source: int) -> Flags:
    """The words that translate a source word, with any that hyphens tie to them."""
    compounds = np.cumsum([_HYPHEN not in pair for pair in pairwise(["", *match.words])])
    return np.isin(compounds, compounds[match.links[source]])
