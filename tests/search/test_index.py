import json
import math
import pickle
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from damage import damaged
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import DragomanError, Index, Ranker
from dragoman.search import trec
from dragoman.search.phrase_weights import PhraseWeights
from dragoman.search.queries import NEARBY_WEIGHT, ORDERED_WEIGHT
from dragoman.search.reading import read_documents, read_rows
from dragoman.search.scoring import BIGRAM_SHARE
from dragoman.search.settings import Model

DOCUMENTS = {
    "wing": "The theory of flight: how wings lift an aircraft.",
    "birds": "A flight of birds, and a theory about their long migrations.",
    "play": "To be, or not to be, that is the question.",
    "jets": "Aircraft engines and their fuel.",
    "empty": "",
}
texts = st.lists(st.sampled_from(["x", "y", "z", "w", "the"]), max_size=14)


@pytest.fixture(scope="module")
def index():
    return Index.build(DOCUMENTS)


def found(index, query, **options):
    return [hit.id for hit in index.search(query, **options)]


def brute_force(documents, query, model):
    """Scores up to a constant, from the textbook formulas."""
    content = [[word for word in words if word != "the"] for words in documents]
    total = sum(map(len, content))
    mean, counts = total / len(documents), [Counter(words) for words in content]

    def spread(word):
        return sum(word in each for each in counts)

    def likelihood(tfs, n):
        return (tfs[n] + 3 * mean * sum(tfs) / total) / (len(content[n]) + 3 * mean)

    def clause(tfs, n):
        if not any(tfs):
            return 0
        if model not in ("bm25", "combined"):
            return math.log(likelihood(tfs, n))
        df = sum(map(bool, tfs))
        idf = math.log(1 + (len(tfs) - df + 0.5) / (df + 0.5))
        return idf * 2.5 * tfs[n] / (tfs[n] + 1.5 * (0.25 + 0.75 * len(content[n]) / mean))

    def nearby(words, a, b):
        a, b = (b, a) if spread(b) < spread(a) else (a, b)
        around = (words[max(i - 7, 0) : i] + words[i + 1 : i + 8] for i in range(len(words)))
        return sum(word == a and b in near for word, near in zip(words, around))

    def score(n):
        value = sum(clause([each[word] for each in counts], n) for word in query)
        for a, b in pairwise(query):
            ordered = [list(pairwise(words)).count((a, b)) for words in content]
            if model == "bigram" and ordered[n]:
                unigram = (1 - BIGRAM_SHARE) * likelihood([each[b] for each in counts], n)
                value += math.log(1 + BIGRAM_SHARE * ordered[n] / counts[n][a] / unigram)
            elif model in ("dependence", "combined"):
                value += ORDERED_WEIGHT * clause(ordered, n)
                value += NEARBY_WEIGHT * clause([nearby(words, a, b) for words in documents], n)
        return value

    return {str(n): score(n) for n in range(len(documents)) if set(query) & set(content[n])}


@pytest.mark.parametrize("model", list(Model))
@given(st.lists(texts, min_size=1, max_size=8), st.lists(st.sampled_from("xyzq"), max_size=4))
def test_scores_against_brute_force(model, documents, query):
    index = Index.build({str(n): " ".join(words) for n, words in enumerate(documents)})
    ranker = Ranker(model, feedback=0)
    scores, again = index.run(dict.fromkeys("ab", " ".join(query)), 99, ranker).values()
    expected = brute_force(documents, query, model)
    assert scores == again
    assert scores.keys() == expected.keys()
    gaps = [scores[name] - expected[name] for name in scores]
    assert gaps == pytest.approx(gaps[:1] * len(gaps), abs=1e-4)
    best = index.run({"a": " ".join(query)}, 2, ranker)["a"]
    assert list(best.values()) == sorted(scores.values(), reverse=True)[:2]


@given(st.lists(texts, min_size=1, max_size=8), texts.filter(bool).map(lambda words: words[:3]))
def test_phrases_against_brute_force(documents, phrase):
    joined, wanted = [" ".join(words) for words in documents], " ".join(phrase)
    index = Index.build(dict(enumerate(joined)))
    expected = {str(n) for n, text in enumerate(joined) if f" {wanted} " in f" {text} "}
    assert set(found(index, f'"{wanted}"')) == expected


def test_stems_stop_words_and_phrases(index):
    assert found(index, "MIGRATING bird") == ["birds"]
    assert found(index, "the wing") == ["wing"]
    assert found(index, "theory of flight") == ["wing", "birds"]
    assert found(index, "“theory of flight” birds") == ["wing"]
    assert found(index, '"not to be"') == ["play"]
    assert found(index, '"theory of flight" "of birds"') == found(index, "") == []
    assert found(index, '"flight theory" ' + "birds " * 21) == ["birds", "wing"]
    assert found(Index.build(DOCUMENTS, stem=False), "bird") == []
    assert found(Index.build({"a": "Les chevaux", "b": "北京大学"}, "fr"), "cheval 大学") == [
        "b",
        "a",
    ]


def test_snippets_mark_the_richest_passage():
    filler = "padding " * 60
    (hit,) = Index.build({"a": f"Wings {filler}\nlifted the wing. {filler}"}).search("lift wings")
    marked = hit.snippet.marked("[", "]")
    assert "[lifted] the [wing]." in marked
    assert marked[0] == marked[-1] == "…"


def test_feedback_favours_documents_like_the_best():
    documents = {
        "best": "jet jet jet fuel",
        "unlike": "jet stone",
        "like": "jet fuel",
        "no": "fuel",
    }
    index = Index.build(documents | {"other": "stone", "more": "more text"})
    assert found(index, "jet", ranker=Ranker(feedback=0)) == ["best", "unlike", "like"]
    assert found(index, "jet", ranker=Ranker(feedback=1)) == ["best", "like", "unlike"]


def test_learning_finds_that_phrases_matter(tmp_path):
    documents, queries, judgements = {}, {}, {}
    for n in range(20):
        documents[f"good{n}"] = f"a{n} b{n} x x x"
        documents[f"bad{n}"] = f"b{n} b{n} x a{n} a{n}"
        queries[f"{n}"], judgements[f"{n}"] = f"a{n} b{n}", {f"good{n}": 1}
    index, ranker = Index.build(documents), Ranker(feedback=0)
    assert trec.evaluate(index.run(queries, ranker=ranker), judgements).map == 0.5
    run = index.cross_validate(queries, judgements, ranker=ranker)
    assert trec.evaluate(run, judgements).map == 1
    index.learn(queries, judgements).save(tmp_path / "weights")
    weights = PhraseWeights.load(tmp_path / "weights")
    assert found(index, "a1 b1", ranker=ranker, weights=weights) == ["good1", "bad1"]


def test_saving_and_pickling(index, tmp_path):
    index.save(tmp_path / "index")
    for copy in (Index.load(tmp_path / "index"), pickle.loads(pickle.dumps(index))):
        assert copy.search("aircraft theory") == index.search("aircraft theory")


@pytest.mark.filterwarnings("error")
def test_a_damaged_index_is_refused_or_gives_finite_scores(index, tmp_path):
    index.save(tmp_path / "index")
    whole, rng, refused = (tmp_path / "index").read_bytes(), random.Random(0), 0
    queries = {"1": " ".join(DOCUMENTS.values()), "2": '"to be" question'}
    weights = PhraseWeights(np.ones((3, 7)))
    for trial in range(600):
        (tmp_path / f"{trial}").write_bytes(damaged(whole, rng))
        try:
            loaded = Index.load(tmp_path / f"{trial}")
        except DragomanError:
            refused += 1
            continue
        for query in queries.values():
            hits = [hit for model in Model for hit in loaded.search(query, ranker=Ranker(model))]
            hits += loaded.search(query, weights=weights)
            assert all(math.isfinite(hit.score) for hit in hits)
    assert 0 < refused < 600


def test_rows_as_people_save_them(tmp_path):
    path = tmp_path / "rows.tsv"
    path.write_text('\ufeffID\tText\r\n1\ta\tb\r\n\t\r\n"2"\t"c ""d"""', newline="")
    assert read_rows(path) == {"1": "a\tb", "2": 'c "d"'}
    for text, cause in (("1\ta\n1\tb", "line 2: the id"), ("1,a", "tab"), ("", "no rows")):
        path.write_text(text)
        with pytest.raises(DragomanError, match=cause):
            read_rows(path)


@given(st.text('1a \t\n\r.-e"', max_size=40))
def test_readers_parse_or_refuse(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_text(text, newline="")
    for read in (read_rows, trec.read_run, trec.read_judgements, PhraseWeights.load):
        try:
            result = read(path)
        except DragomanError:
            continue
        assert result


names = st.sampled_from("abcdefghijklm")


@given(
    st.dictionaries(names, st.sampled_from([0.5, 1.0, 1.0 + 1e-9, 2.0, -1.0]), min_size=1),
    st.dictionaries(names, st.integers(0, 3), min_size=1),
)
def test_measures_equal_trec_eval(scores, grades):
    standard = pytest.importorskip("pytrec_eval")
    measures = ("map", "ndcg", "ndcg_cut_10", "P_10")
    expected = standard.RelevanceEvaluator({"q": grades}, measures).evaluate({"q": scores})["q"]
    ours = trec.evaluate({"q": scores}, {"q": grades})
    assert ours[:4] == pytest.approx([expected[name] for name in measures])


def test_the_commands(cli, tmp_path):
    documents, index, qrels = tmp_path / "documents", tmp_path / "index", tmp_path / "qrels"
    (documents / ".hidden").mkdir(parents=True)
    for name, text in (DOCUMENTS | {".hidden/a": "flight"}).items():
        (documents / f"{name} 1.txt").write_text(text)
    assert len(read_documents(documents)) == len(DOCUMENTS)
    cli("search", "index", documents, "--output", index)
    assert "how **wings** lift" in cli("search", "query", index, "wing").stdout
    run = cli("search", "query", index, "--queries", "-", "--top", 2, stdin="7\ttheory of flight")
    rows = [row.split() for row in run.stdout.splitlines()]
    assert [row[:4] for row in rows] == [
        ["7", "Q0", "wing%201.txt", "1"],
        ["7", "Q0", "birds%201.txt", "2"],
    ]
    qrels.write_text("7 0 birds%201.txt 1\n8 0 birds%201.txt 1\n")
    measures = cli("search", "evaluate", "-", "--qrels", qrels, "--json", stdin=run.stdout).stdout
    assert json.loads(measures)["map"] == 0.25
    options = "--queries", "-", "--judgements", qrels
    assert "bigram" in cli("search", "evaluate", index, *options, stdin="7\tflight").stdout
    assert "--queries" in cli("search", "query", index, status=1).stderr


def test_a_query_in_another_language(index):
    class Translator:
        def translate(self, sentences):
            return [{"oiseaux": "birds"}[sentence] for sentence in sentences]

    (hit,) = index.search("oiseaux", translator=Translator())
    assert "**birds**" in hit.snippet.marked()


def test_translating_from_the_command_line(cli, index, tmp_path):
    pairs = [
        ("les oiseaux", "the birds"),
        ("les ailes", "the wings"),
        ("des oiseaux", "some birds"),
    ]
    dragoman.train(pairs, "fr", "en", model="word", tune=False, output=tmp_path / "model")
    index.save(tmp_path / "index")
    result = cli(
        "search", "query", tmp_path / "index", "oiseaux", "--translate", tmp_path / "model"
    )
    assert result.stdout.startswith("birds\t")


def test_cranfield(data):
    folder = data / "retrieval/cranfield"
    index = Index.build(read_rows(folder / "docs.tsv.gz"))
    runs = [index.run(read_rows(folder / "queries.tsv.gz"), threads=n) for n in (1, 2)]
    assert runs[0] == runs[1]
    assert trec.evaluate(runs[0], trec.read_judgements(folder / "qrels.txt.gz")).map > 0.35
