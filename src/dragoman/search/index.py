"""The search index that users hold."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.ragged import are_offsets, are_within, offsets_from
from dragoman.core.storage import Format, load_arrays, save_arrays
from dragoman.core.types import Bytes, Floats, Longs
from dragoman.search import phrase_weights
from dragoman.search.analysis import Analyzer
from dragoman.search.feedback import expansions
from dragoman.search.phrase_weights import PhraseWeights
from dragoman.search.postings import Postings
from dragoman.search.queries import Queries, parse, stop_flags
from dragoman.search.scoring import Clauses, Collection, Ranked
from dragoman.search.settings import Ranker
from dragoman.search.snippets import Snippet, snippet
from dragoman.search.trec import Judgements, Run, run_id
from dragoman.text.vocabulary import Vocabulary

_FORMAT = Format("search index", 1)
_DEFAULT = Ranker()

log = logging.getLogger(__name__)


class Translator(Protocol):
    def translate(self, sentences: list[str], /) -> Iterable[str]: ...


class Hit(NamedTuple):
    id: str
    score: float
    snippet: Snippet


class _Documents(NamedTuple):
    ids: list[str]
    texts: Bytes  # UTF-8
    offsets: Longs  # (documents + 1,) into `texts`

    def text(self, number: int) -> str:
        encoded = self.texts[self.offsets[number] : self.offsets[number + 1]]
        return encoded.tobytes().decode(errors="replace")


class Index:
    """A positional index, with the text of its documents. Make one with `build` or `load`."""

    def __init__(
        self, documents: _Documents, analyzer: Analyzer, terms: Vocabulary, collection: Collection
    ) -> None:
        self.analyzer = analyzer
        self._documents = documents
        self._terms = terms
        self._collection = collection

    @classmethod
    def build(
        cls,
        documents: Mapping[str, str],
        language: str = "en",
        *,
        stem: bool = True,
        threads: int | None = None,
    ) -> "Index":
        """From the text of each id."""
        if not documents:
            raise DragomanError("there are no documents to index")
        analyzer = Analyzer(language, stem)
        if stem and not analyzer.stemmer():
            log.warning("There is no stemmer for %r, so words must match as they are.", language)
        with stage("Indexing"):
            corpus = analyzer.terms(documents.values(), threads)
            is_stop = stop_flags(corpus.vocabulary.words)
            lengths = np.diff(offsets_from(~is_stop[corpus.tokens])[corpus.offsets])
            collection = Collection(Postings.of(corpus), is_stop, lengths.astype(np.int32))
            texts = list(map(str.encode, documents.values()))
            stored = np.frombuffer(b"".join(texts), np.uint8), offsets_from(list(map(len, texts)))
        kept = _Documents(list(map(str, documents)), *stored)
        return cls(kept, analyzer, corpus.vocabulary, collection)

    def save(self, path: StrPath) -> None:
        fields = {**vars(self.analyzer), "ids": self._documents.ids, "terms": self._terms.words}
        arrays = {
            "texts": self._documents.texts,
            "text_offsets": self._documents.offsets,
            "lengths": self._collection.lengths,
            **self._collection.postings._asdict(),
        }
        save_arrays(path, _FORMAT, fields, arrays)

    @classmethod
    def load(cls, path: StrPath) -> "Index":
        stored = load_arrays(path, _FORMAT)
        ids, terms = stored.strings("ids"), stored.strings("terms")
        texts, offsets = stored.array("texts", np.uint8), stored.array("text_offsets", np.int64)
        lengths = stored.array("lengths", np.int32)
        stored.require(0 < len(ids) == len(lengths) == len(offsets) - 1, "ids")
        stored.require(are_offsets(offsets, len(texts)) and are_within(lengths, 1 << 31), "texts")
        postings = Postings._make(
            stored.array(name, np.int64 if name in ("offsets", "starts") else np.int32)
            for name in Postings._fields
        )
        stored.require(postings.is_sound(len(terms), len(ids)), "postings")
        analyzer = Analyzer(stored.field("language", str), stored.field("stem", bool))
        collection = Collection(postings, stop_flags(terms), lengths)
        return cls(_Documents(ids, texts, offsets), analyzer, Vocabulary(terms), collection)

    def __len__(self) -> int:
        return len(self._documents.ids)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} documents>"

    def search(
        self,
        query: str,
        top: int = 10,
        ranker: Ranker = _DEFAULT,
        *,
        weights: PhraseWeights | None = None,
        translator: Translator | None = None,
    ) -> list[Hit]:
        """The best documents that hold a word of the query, and every phrase that it quotes.

        Args:
            weights: What `learn` made of some judgements.
            translator: A translation model from the query's language into the documents'.
        """
        queries = self._parse([query], translator)
        (ranked,) = self._rank(queries, top, ranker, weights, threads=1)
        wanted = {self._terms.words[term] for term in queries.terms.firsts}
        ids, text, term_of = self._documents.ids, self._documents.text, self.analyzer.term_maker()
        return [
            Hit(ids[number], score, snippet(text(number), wanted, term_of))
            for number, score in zip(ranked.documents.tolist(), ranked.scores.tolist())
        ]

    def run(
        self,
        queries: Mapping[str, str],
        top: int = 1000,
        ranker: Ranker = _DEFAULT,
        *,
        weights: PhraseWeights | None = None,
        translator: Translator | None = None,
        threads: int | None = None,
    ) -> Run:
        """`search` for the query of each id: the score of each document found, best first."""
        parsed = self._parse(list(queries.values()), translator)
        name = self._documents.ids.__getitem__
        return {
            query: dict(zip(map(name, ranked.documents.tolist()), ranked.scores.tolist()))
            for query, ranked in zip(queries, self._rank(parsed, top, ranker, weights, threads))
        }

    def learn(
        self, queries: Mapping[str, str], judgements: Judgements, ranker: Ranker = _DEFAULT
    ) -> PhraseWeights:
        """Learn which pairs of query words to trust as phrases."""
        return phrase_weights.fit(self._examples(queries, judgements, ranker))

    def cross_validate(
        self,
        queries: Mapping[str, str],
        judgements: Judgements,
        top: int = 1000,
        ranker: Ranker = _DEFAULT,
        folds: int = 5,
    ) -> Run:
        """A run in which each query has phrase weights that were learned from other queries."""
        examples, entries = self._examples(queries, judgements, ranker), list(queries.items())
        run: Run = {}
        for fold in range(folds):
            weights = phrase_weights.fit([e for n, e in enumerate(examples) if n % folds != fold])
            run |= self.run(dict(entries[fold::folds]), top, ranker, weights=weights)
        return run

    def _examples(
        self, queries: Mapping[str, str], judgements: Judgements, ranker: Ranker
    ) -> list[Floats]:
        ids = Vocabulary(list(map(run_id, self._documents.ids)))
        grades = (judgements.get(run_id(query), {}) for query in queries)
        relevant = [ids.encode(name for name in each if each[name] > 0) for each in grades]
        parsed = self._parse(list(queries.values()), None)
        return phrase_weights.examples(self._collection, parsed, relevant, ranker)

    def _parse(self, texts: list[str], translator: Translator | None) -> Queries:
        texts = list(translator.translate(texts)) if translator else texts
        return parse(texts, self.analyzer, self._terms, self._collection)

    def _rank(
        self,
        queries: Queries,
        top: int,
        ranker: Ranker,
        weights: PhraseWeights | None,
        threads: int | None,
    ) -> Sequence[Ranked]:
        if top < 1:
            raise DragomanError(f"cannot list the top {top} documents; ask for 1 or more")
        collection, parts = self._collection, [queries.clauses(ranker.model)]

        def rank(top: int) -> list[Ranked]:
            clauses = Clauses.join(parts)
            return collection.rank(clauses, queries.size, ranker, top, queries.limits, threads)

        if weights:
            ranker.require_phrases()
            parts.append(weights.clauses(collection, queries.pairs))
        if ranker.feedback_documents:
            parts += expansions(collection, queries.terms, rank(ranker.feedback_documents))
        return rank(top)
