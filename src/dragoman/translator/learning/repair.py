"""Repairing a fuzzy match: keep its translation, and retranslate only the part that differs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dragoman.consensus.decision import Decision
from dragoman.decode.decoder import Decoder
from dragoman.formats.glossary import Term
from dragoman.memory.glossary import Glossary
from dragoman.translator.explanation import Translation, explain
from dragoman.translator.learning.candidates import language_model_weight
from dragoman.translator.learning.edits import Match, Plan, plan_edits, same_words
from dragoman.translator.learning.frames import Frame
from dragoman.translator.learning.places import habits, possible_places
from dragoman.translator.sentences import Sentence
from dragoman.translator.texts import Texts

_LONGEST_ARTICLE = 5  # letters of a word that may have to agree with the next
_GAIN_TO_CHANGE_ARTICLE = 2.0  # in the word model's log probability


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


@dataclass(frozen=True)
class _Repair:
    sentence: Sentence
    match: Match
    texts: Texts
    decoder: Decoder

    def best(self) -> Translation:
        """Also tries translating afresh the short word before a change, which may agree with it."""
        sentence, match = self.sentence, self.match
        partners = same_words(match, self.texts.source_words(sentence.tokens))
        plan = plan_edits(sentence, match, partners, disobeyed(sentence, match.text, self.texts))
        best = self._translate(plan)
        for article in list(self._articles(plan, best)):
            partners = {old: new for old, new in plan.partners.items() if old != article}
            wider = plan_edits(sentence, match, partners)
            other = self._translate(wider)
            is_as_long = len(other.target_tokens) >= len(best.target_tokens)
            if is_as_long and self._fluency(other) - self._fluency(best) > _GAIN_TO_CHANGE_ARTICLE:
                plan, best = wider, other
        return best

    def _articles(self, plan: Plan, found: Translation) -> Iterator[int]:
        """The match's tokens whose short translations stand just before a change."""
        for edit in plan.edits:
            tokens = edit.tokens(self.sentence)
            start = min((j for i, j in found.links if i in tokens), default=0)
            if [j for i, j in found.links if i == tokens[0] - 1] == [start - 1]:
                word = found.target_tokens[start - 1]
                if len(word) <= _LONGEST_ARTICLE and word[:1].isalpha():
                    yield from (old for old, new in plan.partners.items() if new == tokens[0] - 1)

    def _fluency(self, translation: Translation) -> float:
        return translation.features[next(iter(self.decoder.readers))]

    def _translate(self, plan: Plan) -> Translation:
        frame = self._frame(plan, self._places(plan))
        found, words = self._decode(self.decoder, frame.sentence())
        if not frame.is_followed(found):
            found, words = self._decode(self._in_order, frame.sentence())
        return frame.unframed(found, words)

    def _places(self, plan: Plan) -> list[int]:
        """Edits choose theirs one after another."""
        sentence, match = self.sentence, self.match
        possible = [possible_places(sentence, match, edit, plan.partners) for edit in plan.edits]
        chosen = [places[0] for places in possible]
        for number, (edit, places) in enumerate(zip(plan.edits, possible)):
            if len(places) > 1:
                trials = [[*chosen[:number], place, *chosen[number + 1 :]] for place in places]
                sources = [self._frame(plan, trial).sentence().source for trial in trials]
                scores = np.array([best.score for best in self._in_order.best(sources, threads=1)])
                scores /= language_model_weight(self.decoder)
                scores += habits(self.decoder, sentence, match, edit, plan.partners)[places]
                chosen = trials[int(np.argmax(scores))]
        return chosen

    def _frame(self, plan: Plan, places: list[int]) -> Frame:
        return Frame(self.sentence, self.match, plan, places, self.texts)

    def _decode(self, decoder: Decoder, framed: Sentence) -> tuple[Translation, list[str]]:
        (lattice,) = decoder.lattices([framed.source], threads=1)
        ((rated,),) = Decision().ranked([lattice.forest], decoder.weights)
        return explain(*rated, lattice, framed, self.texts, decoder.weights), rated[0].words

    @cached_property
    def _in_order(self) -> Decoder:
        return self.decoder.with_search(distortion_limit=0)
