"""`dragoman evaluate`: BLEU and chrF."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragoman.cli.options import Encoding, Json, Output, one_of

if TYPE_CHECKING:
    from dragoman.metrics.evaluation import Evaluation


def evaluate(
    hypotheses: Annotated[
        list[str],
        typer.Argument(
            help="Translations, one a line; - is standard input. "
            "Further files are tested against the first by paired bootstrap.",
            metavar="HYPOTHESES...",
        ),
    ],
    reference: Annotated[
        list[str],
        typer.Option("--reference", "-r", help="References; repeat for several.", metavar="FILE"),
    ],
    sentences: Annotated[
        bool, typer.Option("--sentences", help="Give the scores of each sentence.")
    ] = False,
    tokenize: Annotated[
        str,
        one_of(["13a", "intl", "zh", "char", "none"], "How BLEU splits words"),
    ] = "13a",
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    as_json: Json = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Score translations with BLEU and chrF, or compare systems."""
    from dragoman.core.output import write_lines
    from dragoman.metrics import evaluation

    texts = _read_aligned([*hypotheses, *reference], encoding)
    systems, references = texts[: len(hypotheses)], texts[len(hypotheses) :]
    options: dict[str, Any] = {"tokenize": tokenize, "lowercase": lowercase}
    if len(systems) == 1:
        results = [evaluation.evaluate(systems[0], references, **options)]
    else:
        results = evaluation.compare(systems, references, **options)
    if as_json:
        write_lines(output, [_json(hypotheses, results, sentences)])
    else:
        write_lines(output, _sentence_rows(results) if sentences else _report(hypotheses, results))


def _read_aligned(paths: list[str], encoding: str) -> list[list[str]]:
    from dragoman.core.input import read_lines
    from dragoman.formats.aligned import same_length

    texts = {path: list(read_lines(path, encoding)) for path in dict.fromkeys(paths)}
    texts = same_length(texts, str.strip)
    return [texts[path] for path in paths]


def _json(names: list[str], results: list["Evaluation"], sentences: bool) -> str:
    entries = [
        {
            key: value
            for key, value in {**asdict(result), "length_ratio": result.length_ratio}.items()
            if value is not None and (sentences or not key.startswith("sentence_"))
        }
        for result in results
    ]
    named = [{"name": name, **entry} for name, entry in zip(names, entries)]
    return json.dumps(entries[0] if len(entries) == 1 else {"systems": named}, indent=2)


def _sentence_rows(results: list["Evaluation"]) -> Iterator[str]:
    columns = [scores for each in results for scores in (each.sentence_bleu, each.sentence_chrf)]
    for row in zip(*columns):
        yield "\t".join(f"{score:.2f}" for score in row)


def _report(names: list[str], results: list["Evaluation"]) -> Iterator[str]:
    first = results[0]
    if len(results) == 1:
        yield str(first)
    else:
        yield f"{'BLEU':>6}{'p':>15}  {'chrF':>6}{'p':>15}  System"
        for name, each in zip(names, results):
            bleu = _cell(each.bleu, each.bleu_margin, each.bleu_p_value)
            chrf = _cell(each.chrf, each.chrf_margin, each.chrf_p_value)
            yield f"{bleu}  {chrf}  {name}"
        yield "± spans the 95% confidence interval; p tests the difference from the first system."
    yield f"BLEU signature: {first.bleu_signature}"
    yield f"chrF signature: {first.chrf_signature}"


def _cell(score: float, margin: float | None, p_value: float | None) -> str:
    return f"{score:6.2f} ± {margin:<5.2f}" + ("" if p_value is None else f"{p_value:.3f}").rjust(7)
