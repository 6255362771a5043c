"""`dragoman search`: retrieval."""

import json
import logging
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import Encoding, Json, Output, Threads
from dragoman.core.errors import DragomanError
from dragoman.search.settings import Model, Ranker

if TYPE_CHECKING:
    from dragoman.search.trec import Measures

app = typer.Typer(no_args_is_help=True, help="Index documents and search them.")
log = logging.getLogger(__name__)

IndexFile = Annotated[str, typer.Argument(help="What `search index` wrote.", metavar="INDEX")]
QueriesFile = Annotated[
    str | None, typer.Option(help="Rows of an id, a tab and a query.", metavar="FILE")
]
JudgementsFile = Annotated[
    str,
    typer.Option("--judgements", "--qrels", help="`query 0 document grade` lines.", metavar="FILE"),
]
RankingModel = Annotated[Model, typer.Option(help="How to rank.")]

_RUN_DEPTH, _SCREEN_DEPTH = 1000, 10


@app.command()
def index(
    documents: Annotated[
        str,
        typer.Argument(
            help="Rows of an id, a tab and text; or a folder of text files.", metavar="DOCUMENTS"
        ),
    ],
    output: Annotated[str, typer.Option("--output", "-o", help="Index to write.", metavar="INDEX")],
    language: Annotated[
        str, typer.Option(help="Chooses the stemmer and stop words.", metavar="CODE")
    ] = "en",
    stem: Annotated[bool, typer.Option(help="Let all forms of a word match.")] = True,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Index documents."""
    from dragoman.search.index import Index
    from dragoman.search.reading import read_documents

    built = Index.build(read_documents(documents, encoding), language, stem=stem, threads=threads)
    built.save(output)
    log.info("Indexed %s documents.", f"{len(built):,}")


@app.command()
def query(
    index: IndexFile,
    text: Annotated[
        str | None, typer.Argument(help='Words, and "quoted phrases".', metavar="QUERY")
    ] = None,
    queries: QueriesFile = None,
    top: Annotated[
        int | None,
        typer.Option(help="Most documents. [default: 10, or 1000 with --queries]", metavar="N"),
    ] = None,
    model: RankingModel = Model.COMBINED,
    feedback: Annotated[
        int | None,
        typer.Option(
            help="Add words from the N best documents. [default: 10 if combined, else 0]",
            metavar="N",
        ),
    ] = None,
    weights: Annotated[
        str | None, typer.Option(help="Phrase weights from `search learn`.", metavar="FILE")
    ] = None,
    translate: Annotated[
        str | None,
        typer.Option(help="Translate queries into the documents' language.", metavar="MODEL"),
    ] = None,
    k1: Annotated[float, typer.Option(help="BM25's saturation.", metavar="X")] = Ranker.k1,
    b: Annotated[float, typer.Option(help="BM25's length normalisation.", metavar="X")] = Ranker.b,
    mu: Annotated[
        float | None,
        typer.Option(help="Dirichlet prior. [default: 3 mean document lengths]", metavar="X"),
    ] = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Show the best documents for a query, or write a TREC run for many."""
    import dragoman
    from dragoman.core.output import open_output, write_lines
    from dragoman.search.index import Index
    from dragoman.search.phrase_weights import PhraseWeights
    from dragoman.search.reading import read_rows
    from dragoman.search.trec import run_text

    if (text is None) == (queries is None):
        raise DragomanError("give one query in quotes, or else a file of them with --queries")
    ranker, loaded = Ranker(model, feedback, k1, b, mu), Index.load(index)
    learned = PhraseWeights.load(weights) if weights else None
    translator = dragoman.load(translate) if translate else None
    if queries is not None:
        rows, depth = read_rows(queries, encoding), _RUN_DEPTH if top is None else top
        run = loaded.run(
            rows, depth, ranker, weights=learned, translator=translator, threads=threads
        )
        with open_output(output) as file:
            file.writelines(map(str.encode, run_text(run)))
        if unanswered := [name for name in run if not run[name]]:
            log.warning("Queries that match nothing: %d, first %s.", len(unanswered), unanswered[0])
        return
    depth = _SCREEN_DEPTH if top is None else top
    hits = loaded.search(text or "", depth, ranker, weights=learned, translator=translator)
    marks = ("\x1b[1m", "\x1b[0m") if output == "-" and sys.stdout.isatty() else ()
    write_lines(output, (f"{h.id}\t{h.score:.3f}\t{h.snippet.marked(*marks)}" for h in hits))
    if not hits:
        log.info("No document matches.")


@app.command()
def learn(
    index: IndexFile,
    queries: Annotated[str, typer.Option(help="Rows of an id, a tab and a query.", metavar="FILE")],
    judgements: JudgementsFile,
    model: RankingModel = Model.COMBINED,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Learn from judgements how much each phrase of a query should weigh."""
    from dragoman.search.index import Index
    from dragoman.search.reading import read_rows
    from dragoman.search.trec import read_judgements

    rows, grades = read_rows(queries, encoding), read_judgements(judgements, encoding)
    Index.load(index).learn(rows, grades, Ranker(model)).save(output)


@app.command()
def evaluate(
    file: Annotated[
        str, typer.Argument(help="A TREC run; or an index, with --queries.", metavar="RUN|INDEX")
    ],
    judgements: JudgementsFile,
    queries: QueriesFile = None,
    as_json: Json = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Give MAP and nDCG of a run, or of every model on an index."""
    from dragoman.core.output import write_lines
    from dragoman.search import trec

    grades = trec.read_judgements(judgements, encoding)
    if queries is None:
        results = {file: trec.evaluate(trec.read_run(file, encoding), grades)}
    else:
        from dragoman.search.comparison import compare_models
        from dragoman.search.index import Index
        from dragoman.search.reading import read_rows

        results = compare_models(Index.load(file), read_rows(queries, encoding), grades)
    entries = {name: measures._asdict() for name, measures in results.items()}
    printed = entries[file] if queries is None else entries
    write_lines(output, [json.dumps(printed, indent=2)] if as_json else _table(results))


def _table(results: dict[str, "Measures"]) -> Iterator[str]:
    yield f"{'MAP':>6}{'nDCG':>9}{'nDCG@10':>9}{'P@10':>9}{'Queries':>9}  Run"
    for name, (*means, queries) in results.items():
        yield "   ".join(f"{mean:.4f}" for mean in means) + f"{queries:9}  {name}"
