"""Retrieval beside bm25s, with its English stop words, Snowball stemming and Numba back end.

pip install bm25s pytrec-eval-terrier
python benchmarks/search.py [quality] [speed]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import bm25s
import pytrec_eval
import Stemmer
from measure import DATA, DRAGOMAN, median_run, run

from dragoman import Index, Ranker
from dragoman.search import trec
from dragoman.search.comparison import compare_models
from dragoman.search.reading import read_rows


def tokenize(texts, **options):
    stemmer = Stemmer.Stemmer("english")
    return bm25s.tokenize(
        list(texts), stopwords="en", stemmer=stemmer, show_progress=False, **options
    )


def peer_index(documents):
    index = bm25s.BM25(backend="numba")
    index.index(tokenize(documents.values()), show_progress=False)
    return index


def peer_run(index, documents, queries, top):
    tokens, ids = tokenize(queries.values(), return_ids=False), list(documents)
    found = index.retrieve(tokens, k=top, n_threads=-1, show_progress=False)
    return {
        query: dict(zip(map(ids.__getitem__, numbers.tolist()), scores.tolist()))
        for query, numbers, scores in zip(queries, found.documents, found.scores)
    }


def quality():
    for name in ("cranfield", "cisi"):
        folder = DATA / "retrieval" / name
        documents, queries = (read_rows(folder / f"{part}.tsv.gz") for part in ("docs", "queries"))
        grades, index = trec.read_judgements(folder / "qrels.txt.gz"), Index.build(documents)
        peer = trec.evaluate(peer_run(peer_index(documents), documents, queries, 1000), grades)
        print(f"{name}\n  bm25s: MAP {peer.map:.4f}, nDCG@10 {peer.ndcg_at_10:.4f}")
        for model, ours in compare_models(index, queries, grades).items():
            gain = ours.map / peer.map - 1
            print(f"  {model}: MAP {ours.map:.4f} ({gain:+.1%}), nDCG@10 {ours.ndcg_at_10:.4f}")
        whole = {query: {d: int(g) for d, g in each.items()} for query, each in grades.items()}
        standard = pytrec_eval.RelevanceEvaluator(whole, ["map"]).evaluate(index.run(queries))
        print(
            f"  combined, by trec_eval: MAP {mean(each['map'] for each in standard.values()):.4f}"
        )


def best_of_two(function, *arguments):
    """The second call is warm."""
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - started)
    return result, f"{min(seconds):.2f} s"


def speed():
    def rows(paths):
        lines = (line for path in paths for line in path.read_text("utf-8").split("\n")[:-1])
        return {str(number): line for number, line in enumerate(lines)}

    documents = rows(sorted((DATA / "hansard/Training").glob("*.e")))
    queries = rows([DATA / "hansard/eval/test.en"])
    print(f"{len(documents):,} sentences, {len(queries):,} queries, top 10; warm calls from Python")
    index, indexing = best_of_two(Index.build, documents)
    print(
        f"  Dragoman: index {indexing}, query",
        best_of_two(index.run, queries, 10, Ranker("bm25"))[1],
    )
    print("    with the default model: query", best_of_two(index.run, queries, 10)[1])
    index, indexing = best_of_two(peer_index, documents)
    print(
        f"  bm25s: index {indexing}, query", best_of_two(peer_run, index, documents, queries, 10)[1]
    )
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "documents"), Path(folder, "queries")
        for path, texts in zip(files, (documents, queries)):
            path.write_text("".join(f"{name}\t{text}\n" for name, text in texts.items()), "utf-8")
        saved, command = Path(folder, "index"), [*DRAGOMAN, "search"]
        options = "--queries", files[1], "--top", 10, "--model", "bm25"
        print("whole processes")
        print("  Dragoman, index:", median_run(*command, "index", files[0], "-o", saved))
        print("  Dragoman, query:", median_run(*command, "query", saved, *options))
        print("  Dragoman, one query:", median_run(*command, "query", saved, "child care"))
        print("  bm25s, both:", run(sys.executable, __file__, "bm25s", *files))


if __name__ == "__main__":
    if sys.argv[1:2] == ["bm25s"]:
        texts, asked = map(read_rows, sys.argv[2:])
        sys.stdout.writelines(trec.run_text(peer_run(peer_index(texts), texts, asked, 10)))
    else:
        for task in [each for each in (quality, speed) if each.__name__ in sys.argv] or (
            quality,
            speed,
        ):
            task()
