"""Repairing a fuzzy match: keep its translation, and retranslate only the part that differs.

The decoder is given a frame (Koehn and Senellart 2010): the stretches of the old translation that
stay, each as one forced word, with the new source words in the places of those that go.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from dragoman.consensus.decision import Decision
from dragoman.core.strings import normalized
from dragoman.core.types import Flags, Floats
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source
from dragoman.formats.glossary import Term
from dragoman.memory.glossary import Glossary
from dragoman.rules.table import DISCONTINUOUS, MONOTONE, NO_NODE, ORIENTATIONS, SWAP
from dragoman.text.tokenizer import bare
from dragoman.translator.explanation import Step, Translation, explain
from dragoman.translator.learning.candidates import Candidates, language_model_weight
from dragoman.translator.learning.linking import runs
from dragoman.translator.sentences import Sentence
from dragoman.translator.texts import Texts

_LONGEST_ARTICLE = 5  # letters of a word that may have to agree with the next
_GAIN_TO_CHANGE_ARTICLE = 2.0  # in the word model's log probability


class Match(NamedTuple):
    """An earlier sentence and its translation."""

    source: list[str]  # as words of the model
    text: str
    words: list[str]  # the text's tokens, truecased
    links: Flags  # (source, words)


class _Piece(NamedTuple):
    """A stretch of the match's target that stays, or of the sentence's words to translate."""

    is_kept: bool
    start: int
    end: int


class _Plan(NamedTuple):
    partners: dict[int, int]  # the sentence's token for each of the match's that is unchanged
    stays: Flags  # (match's words,)
    edits: list[_Piece]
    places: list[list[int]]  # for each edit, the match's words that it might come before


def repair(sentence: Sentence, match: Match, texts: Texts, decoder: Decoder) -> Translation:
    return _Repair(sentence, match, texts, decoder).best()


def disobeyed(sentence: Sentence, translation: str, texts: Texts) -> list[int]:
    """The sentence's forced words whose translations are not in this one, in any inflection."""
    glossary = Glossary(*texts.languages)
    return [
        word
        for word, tokens in sentence.source.forced.items()
        if not glossary.is_used(Term("", texts.join(tokens)), translation)
    ]


class _Repair:
    def __init__(self, sentence: Sentence, match: Match, texts: Texts, decoder: Decoder) -> None:
        self._sentence, self._match, self._texts = sentence, match, texts
        self._decoder = decoder
        self._in_order = replace(decoder, search=replace(decoder.search, distortion_limit=0))
        self._text = normalized("NFC", match.text)
        self._tokens = texts.target_tokens(self._text)

    def best(self) -> Translation:
        """Also tries translating afresh the short word before a change, which may agree with it."""
        partners = self._same_words()
        plan = self._plan(partners, disobeyed(self._sentence, self._text, self._texts))
        best = self._translate(plan)
        for article in list(self._articles(plan, best)):
            wider = self._plan({i: j for i, j in plan.partners.items() if i != article}, [])
            other = self._translate(wider)
            gain = self._fluency(other) - self._fluency(best)
            if gain > _GAIN_TO_CHANGE_ARTICLE and len(other.target_tokens) >= len(
                best.target_tokens
            ):
                plan, best = wider, other
        return best

    def _same_words(self) -> dict[int, int]:
        words = self._texts.source_words(self._sentence.tokens)
        blocks = Indel.opcodes(self._match.source, words).as_matching_blocks()
        return {block.a + n: block.b + n for block in blocks for n in range(block.size)}

    def _plan(self, partners: dict[int, int], changed: Sequence[int]) -> _Plan:
        """A change spreads along links, and over the tokens of a term, until both sides agree."""
        links, firsts = self._match.links, self._sentence.first_token
        word_of = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
        partner = np.array([partners.get(n, -1) for n in range(len(links))], np.int64)
        same = partner >= 0
        is_identical = len(partners) == len(links) == len(word_of) and not changed
        same &= is_identical or links.any()
        while True:
            stays = links[~same].sum(axis=0) == 0
            is_new = np.bincount(word_of[partner[same]], minlength=len(firsts) - 1) < np.diff(
                firsts
            )
            is_new[list(changed)] = True
            spoilt = same & links[:, ~stays].any(axis=1)
            spoilt[same] |= is_new[word_of[partner[same]]]
            if not spoilt.any():
                break
            same &= ~spoilt
        linked = np.flatnonzero(links.any(axis=0)).tolist()
        for left, right in pairwise([-1, *linked, len(stays)]):
            neighbours = [n for n in (left, right) if 0 <= n < len(stays)]
            stays[left + 1 : right] = stays[neighbours].any() if neighbours else is_identical
        kept = {int(n): int(partner[n]) for n in np.flatnonzero(same)}
        edits = [_Piece(False, start, end) for start, end in runs(is_new)]
        return _Plan(kept, stays, edits, [self._places(edit, kept) for edit in edits])

    def _places(self, edit: _Piece, partners: dict[int, int]) -> list[int]:
        """Where the words that it replaces were, or else beside its neighbours' translations."""
        links, first = self._match.links, self._sentence.first_token[edit.start]
        before = max((old for old, new in partners.items() if new < first), default=-1)
        after = min((old for old in partners if old > before), default=len(links))
        if holes := runs(links[before + 1 : after].sum(axis=0) > 0):
            return [start for start, _ in holes]
        last = self._sentence.tokens[self._sentence.first_token[edit.end] - 1]
        if before < 0 and not bare(last).isalnum():  # an opening that is set off
            return [0]
        linked = np.flatnonzero(links.any(axis=1))
        neighbours = [*linked[linked <= before][-1:], *linked[linked >= after][:1]]
        places = [place for n in neighbours for run in runs(links[n]) for place in run[::-1]]
        ends = [0] * (before < 0) + [links.shape[1]] * (after == len(links))
        return list(dict.fromkeys(ends + places)) or [0]

    def _articles(self, plan: _Plan, found: Translation) -> Iterator[int]:
        """The match's tokens whose short translations stand just before a change."""
        for edit in plan.edits:
            tokens = self._frame_tokens(edit)
            start = min((j for i, j in found.links if i in tokens), default=0)
            if [j for i, j in found.links if i == tokens[0] - 1] == [start - 1]:
                word = found.target_tokens[start - 1]
                if len(word) <= _LONGEST_ARTICLE and word[:1].isalpha():
                    yield from (old for old, new in plan.partners.items() if new == tokens[0] - 1)

    def _fluency(self, translation: Translation) -> float:
        return translation.features[next(iter(self._decoder.readers))]

    def _translate(self, plan: _Plan) -> Translation:
        """Edits choose their places one after another."""
        chosen = [places[0] for places in plan.places]
        for number, places in enumerate(plan.places):
            if len(places) > 1:
                trials = [[*chosen[:number], place, *chosen[number + 1 :]] for place in places]
                frames = [self._framed(_frame(plan, trial)).source for trial in trials]
                scores = np.array([best.score for best in self._in_order.best(frames, threads=1)])
                scores /= language_model_weight(self._decoder)
                scores += self._habits(plan.edits[number], places, plan.partners)
                chosen = trials[int(np.argmax(scores))]
        frame = _frame(plan, chosen)
        framed = self._framed(frame)
        owners = [piece for piece in frame for _ in self._frame_tokens(piece)]
        found, words = self._decode(self._decoder, framed)
        if not _follows(found, frame, owners):
            found, words = self._decode(self._in_order, framed)
        return self._unframed(found, words, frame, plan.partners)

    def _habits(self, edit: _Piece, places: list[int], partners: dict[int, int]) -> Floats:
        """For each place, the log probability that the edit's words would move as it has them do.

        The frame hides the source's order, and with it all that the model knows of reordering.
        """
        table, tokens = self._decoder.table, self._frame_tokens(edit)
        words = self._sentence.source.words[edit.start : edit.end]
        nodes = table.match(table.source_vocabulary.encode(words))[:, 0]
        found = Candidates.of(self._decoder, nodes[nodes != NO_NODE])
        if not found.rules.reordering.size:
            return np.zeros(len(places))
        logs = np.log(found.probabilities @ np.exp(found.rules.reordering))
        # The words that translate the token before the edit, and the one after it.
        beside = np.zeros((2, len(self._match.words) + 2), np.bool_)  # with the sentence's ends
        beside[0, 0], beside[1, -1] = tokens[0] == 0, tokens[-1] == len(self._sentence.tokens) - 1
        for old, new in partners.items():
            if new in (tokens[0] - 1, tokens[-1] + 1):
                beside[int(new > tokens[0]), 1:-1] = self._match.links[old]
        previous, following = (
            np.select(list(side), [MONOTONE, SWAP], DISCONTINUOUS)
            for side in (beside[:, places], beside[::-1, np.add(places, 1)])
        )
        return logs[previous] + logs[ORIENTATIONS + following]

    def _decode(self, decoder: Decoder, framed: Sentence) -> tuple[Translation, list[str]]:
        (lattice,) = decoder.lattices([framed.source], threads=1)
        ((rated,),) = Decision().ranked([lattice.forest], decoder.weights)
        return explain(*rated, lattice, framed, self._texts, decoder.weights), rated[0].words

    def _frame_tokens(self, piece: _Piece) -> Sequence[int]:
        """The sentence's tokens that a piece puts in the frame. A kept one has a placeholder."""
        firsts = self._sentence.first_token
        return [-1] if piece.is_kept else range(firsts[piece.start], firsts[piece.end])

    def _framed(self, frame: list[_Piece]) -> Sentence:
        tokens, firsts = self._sentence.tokens, self._sentence.first_token
        source = self._sentence.source
        words: list[str] = []
        spelled: list[list[str]] = []
        forced: dict[int, Sequence[str]] = {}
        for is_kept, start, end in frame:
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

    def _unframed(
        self, found: Translation, words: list[str], frame: list[_Piece], partners: dict[int, int]
    ) -> Translation:
        """The frame's translation, told in terms of the sentence and with the match's own text."""
        origins = [token for piece in frame for token in self._frame_tokens(piece)]
        owners = [piece for piece in frame for _ in self._frame_tokens(piece)]
        links = [(origins[i], j) for i, j in found.links if origins[i] >= 0]
        kept: dict[int, int] = {}  # the match's token for each of the translation's that it gave
        first_targets: dict[int, int] = {}
        for i, j in found.links:
            if origins[i] < 0:
                kept[j] = owners[i].start + j - first_targets.setdefault(i, j)
                olds = np.flatnonzero(self._match.links[:, kept[j]]).tolist()
                links += [(partners[old], j) for old in olds]
        tokens = self._texts.recase(words, self._sentence.tokens)
        for new, old in kept.items():
            if not (old == 0 < new or new == 0 < old):  # a word that was or is first is recased
                tokens[new] = self._tokens[old]
        steps = [self._step(step, origins, links, tokens) for step in found.steps]
        return replace(
            found,
            text=self._spell(tokens, kept),
            source_tokens=list(map(bare, self._sentence.tokens)),
            target_tokens=list(map(bare, tokens)),
            links=sorted(links),
            steps=steps,
        )

    def _step(
        self, step: Step, origins: list[int], links: list[tuple[int, int]], tokens: list[str]
    ) -> Step:
        start, end = step.target_span
        sources = [n for n in origins[slice(*step.source_span)] if n >= 0]
        sources += [i for i, j in links if start <= j < end]
        span = min(sources, default=0), max(sources, default=-1) + 1
        source = self._texts.join(self._sentence.tokens[slice(*span)])
        return replace(
            step, source=source, target=self._texts.join(tokens[start:end]), source_span=span
        )

    def _spell(self, tokens: list[str], kept: dict[int, int]) -> str:
        """What stays keeps its own spaces and apostrophes."""
        text, join = self._text, self._texts.join
        visible = [n for n, character in enumerate(text) if not character.isspace()]
        written = text.split() if self._texts.tokenized else [join([t]) for t in self._tokens]
        offsets = list(accumulate(map(len, written), initial=0))
        pieces = []
        for new, token in enumerate(tokens):
            joined = join([*tokens[max(new - 1, 0) : new], token, *tokens[new + 1 : new + 2]])
            ahead = len(join(tokens[new - 1 : new])) if new else 0
            space = " " if new and joined[ahead : ahead + 1] == " " else ""
            word = joined[ahead + len(space) :][: len(join([token]))]
            if (old := kept.get(new)) is not None and offsets[-1] == len(visible):
                start, end = visible[offsets[old]], visible[offsets[old + 1] - 1] + 1
                word = text[start:end] if token == self._tokens[old] else word
                gap = text[visible[offsets[old] - 1] + 1 : start] if old else ""
                space = gap if kept.get(new - 1) == old - 1 or (space and gap) else space
            pieces.append(space + word)
        return "".join(pieces)


def _frame(plan: _Plan, places: list[int]) -> list[_Piece]:
    frame: list[_Piece] = []
    cuts = sorted(zip(places, plan.edits))
    starts, ends = [0, *(place for place, _ in cuts)], [*(place for place, _ in cuts), None]
    for number, (start, end) in enumerate(zip(starts, ends)):
        frame += [_Piece(True, start + a, start + b) for a, b in runs(plan.stays[start:end])]
        frame += [edit for _, edit in cuts[number : number + 1]]
    return frame


def _follows(found: Translation, frame: list[_Piece], owners: list[_Piece]) -> bool:
    """Whether words changed places only between the kept pieces."""
    ranks = dict(zip(frame, accumulate(2 * piece.is_kept for piece in frame)))
    by_target = sorted(found.links, key=lambda link: link[1])
    order = [ranks[owners[i]] - owners[i].is_kept for i, _ in by_target]
    return order == sorted(order)
