"""A frame (Koehn and Senellart 2010), and the way back from its translation to the sentence.

It has the stretches of a match's translation that stay, each as one forced word, with the new
source words in the places of those that go.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from dragoman.decode.options import Source
from dragoman.text.tokenizer import bare
from dragoman.translator.explanation import Step, Translation
from dragoman.translator.learning.edits import Match, Piece, Plan
from dragoman.translator.learning.linking import runs
from dragoman.translator.sentences import Sentence
from dragoman.translator.texts import Texts

_KEPT = -1  # in place of a token of the sentence


class Frame:
    """`places` has, for each of the plan's edits, the match's word that it comes before."""

    def __init__(
        self, sentence: Sentence, match: Match, plan: Plan, places: list[int], texts: Texts
    ) -> None:
        self._sentence, self._match, self._plan, self._texts = sentence, match, plan, texts
        self._pieces = _pieces(plan, places)
        # For each token of the frame, the sentence's token and the piece.
        self._origins: list[int] = []
        self._owners: list[Piece] = []
        for piece in self._pieces:
            tokens = [_KEPT] if piece.is_kept else piece.tokens(sentence)
            self._origins += tokens
            self._owners += [piece] * len(tokens)

    def sentence(self) -> Sentence:
        """What the decoder is given."""
        tokens, firsts = self._sentence.tokens, self._sentence.first_token
        source = self._sentence.source
        words: list[str] = []
        spelled: list[list[str]] = []
        forced: dict[int, Sequence[str]] = {}
        for is_kept, start, end in self._pieces:
            if is_kept:
                forced[len(words)] = self._match.words[start:end]
                words.append("")
                spelled.append(["x"])
                continue
            for word in range(start, end):
                if word in source.forced:
                    forced[len(words)] = source.forced[word]
                words.append(source.words[word])
                spelled.append(tokens[firsts[word] : firsts[word + 1]])
        return Sentence(
            [token for group in spelled for token in group],
            Source(words, spelled, forced),
            list(accumulate(map(len, spelled), initial=0)),
        )

    def is_followed(self, found: Translation) -> bool:
        """Whether words changed places only between the kept pieces."""
        ranks = dict(zip(self._pieces, accumulate(2 * piece.is_kept for piece in self._pieces)))
        owners = [self._owners[i] for i, _ in sorted(found.links, key=lambda link: link[1])]
        order = [ranks[owner] - owner.is_kept for owner in owners]
        return order == sorted(order)

    def unframed(self, found: Translation, words: list[str]) -> Translation:
        """The frame's translation, told in terms of the sentence and with the match's own text."""
        origins, owners, partners = self._origins, self._owners, self._plan.partners
        links = [(origins[i], j) for i, j in found.links if origins[i] != _KEPT]
        kept: dict[int, int] = {}  # the match's token for each of the translation's that it gave
        first_targets: dict[int, int] = {}
        for i, j in found.links:
            if origins[i] == _KEPT:
                kept[j] = owners[i].start + j - first_targets.setdefault(i, j)
                olds = np.flatnonzero(self._match.links[:, kept[j]]).tolist()
                links += [(partners[old], j) for old in olds]
        tokens = self._texts.recase(words, self._sentence.tokens)
        for new, old in kept.items():
            if not (old == 0 < new or new == 0 < old):  # a word that was or is first is recased
                tokens[new] = self._match.tokens[old]
        steps = [self._step(step, links, tokens) for step in found.steps]
        return replace(
            found,
            text=self._spell(tokens, kept),
            source_tokens=list(map(bare, self._sentence.tokens)),
            target_tokens=list(map(bare, tokens)),
            links=sorted(links),
            steps=steps,
        )

    def _step(self, step: Step, links: list[tuple[int, int]], tokens: list[str]) -> Step:
        start, end = step.target_span
        sources = [n for n in self._origins[slice(*step.source_span)] if n != _KEPT]
        sources += [i for i, j in links if start <= j < end]
        span = min(sources, default=0), max(sources, default=-1) + 1
        source = self._texts.join(self._sentence.tokens[slice(*span)])
        return replace(
            step, source=source, target=self._texts.join(tokens[start:end]), source_span=span
        )

    def _spell(self, tokens: list[str], kept: dict[int, int]) -> str:
        """What stays keeps its own spaces and apostrophes."""
        text, join = self._match.text, self._texts.join
        visible = [n for n, character in enumerate(text) if not character.isspace()]
        written = text.split() if self._texts.tokenized else [join([t]) for t in self._match.tokens]
        offsets = list(accumulate(map(len, written), initial=0))
        pieces = []
        for new, token in enumerate(tokens):
            joined = join([*tokens[max(new - 1, 0) : new], token, *tokens[new + 1 : new + 2]])
            ahead = len(join(tokens[new - 1 : new])) if new else 0
            space = " " if new and joined[ahead : ahead + 1] == " " else ""
            word = joined[ahead + len(space) :][: len(join([token]))]
            if (old := kept.get(new)) is not None and offsets[-1] == len(visible):
                start, end = visible[offsets[old]], visible[offsets[old + 1] - 1] + 1
                word = text[start:end] if token == self._match.tokens[old] else word
                gap = text[visible[offsets[old] - 1] + 1 : start] if old else ""
                space = gap if kept.get(new - 1) == old - 1 or (space and gap) else space
            pieces.append(space + word)
        return "".join(pieces)


def _pieces(plan: Plan, places: list[int]) -> list[Piece]:
    pieces: list[Piece] = []
    cuts = sorted(zip(places, plan.edits))
    starts, ends = [0, *(place for place, _ in cuts)], [*(place for place, _ in cuts), None]
    for number, (start, end) in enumerate(zip(starts, ends)):
        pieces += [Piece(True, start + a, start + b) for a, b in runs(plan.stays[start:end])]
        pieces += [edit for _, edit in cuts[number : number + 1]]
    return pieces
