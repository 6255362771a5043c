"""Runs and judgements in TREC's formats, and the measures that trec_eval takes of them."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias
from urllib.parse import quote

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.paths import StrPath

Run: TypeAlias = dict[str, dict[str, float]]  # query, document, score
Judgements: TypeAlias = dict[str, dict[str, float]]  # query, document, grade; above 0 is relevant

_SPACE = re.compile(r"\s")
_CUTOFF = 10


class Measures(NamedTuple):
    """Means over the judged queries. One that the run lacks scores 0, as with `trec_eval -c`."""

    map: float
    ndcg: float
    ndcg_at_10: float
    precision_at_10: float
    queries: int


def run_id(name: str) -> str:
    """An id as runs and judgements spell it, for they are split on white space.

    >>> run_id("my notes.txt")
    'my%20notes.txt'
    """
    return _SPACE.sub(lambda space: quote(space[0]), name)


def run_text(run: Run, tag: str = "dragoman") -> Iterator[str]:
    """The lines of each query, ended by LF. Nine digits keep apart any two float32 scores."""
    spelled = cache(run_id)
    for query, scores in run.items():
        start = f"{run_id(query)} Q0"
        found = enumerate(zip(map(spelled, scores), scores.values()), 1)
        yield "".join(
            [f"{start} {name} {rank} {score:.9g} {tag}\n" for rank, (name, score) in found]
        )


def read_run(path: StrPath, encoding: str = "utf-8") -> Run:
    return _read(path, encoding, "query Q0 document rank score tag", "score")


def read_judgements(path: StrPath, encoding: str = "utf-8") -> Judgements:
    return _read(path, encoding, "query 0 document grade", "grade")


def _read(path: StrPath, encoding: str, layout: str, value: str) -> dict[str, dict[str, float]]:
    table: dict[str, dict[str, float]] = {}
    width, column = len(layout.split()), layout.split().index(value)
    for number, cells in enumerate(map(str.split, read_lines(path, encoding)), 1):
        if not cells:
            continue
        try:
            found = float(cells[column]) if len(cells) == width else math.nan
        except ValueError:
            found = math.nan
        if not math.isfinite(found):
            raise DragomanError(f"expected `{layout}`, with a number as the {value}", path, number)
        if table.setdefault(cells[0], {}).setdefault(cells[2], found) != found:
            raise DragomanError(f"a second {value} for document {cells[2]}; keep one", path, number)
    if not table:
        raise DragomanError(f"the file is empty; expected lines of `{layout}`", path)
    return table


def evaluate(run: Run, judgements: Judgements) -> Measures:
    """
    >>> evaluate({"q": {"a": 2.0, "b": 1.0}}, {"q": {"b": 1}}).map
    0.5
    """
    run = {run_id(query): scores for query, scores in run.items()}
    judgements = {run_id(query): grades for query, grades in judgements.items()}
    if not run.keys() & judgements.keys():
        raise DragomanError("no query of the run has judgements; check that the ids agree")
    rows = [_measure(run.get(query, {}), grades) for query, grades in judgements.items()]
    return Measures._make([*np.mean(rows, axis=0).tolist(), len(rows)])


def _measure(scores: dict[str, float], grades: dict[str, float]) -> tuple[float, ...]:
    grades = {run_id(name): grade for name, grade in grades.items() if grade > 0}
    if not grades:
        return 0, 0, 0, 0
    # trec_eval ignores the ranks, reads scores as float32, and breaks ties by id, last first.
    rounded = np.array(list(scores.values()), np.float32).tolist()
    order = sorted(zip(rounded, map(run_id, scores)), reverse=True)
    gains = np.array([grades.get(name, 0) for _, name in order], np.float64)
    ideal = np.sort(list(grades.values()))[::-1]
    ranks = np.flatnonzero(gains) + 1
    return (
        (np.arange(1, len(ranks) + 1) / ranks).sum() / len(ideal),
        _discounted(gains) / _discounted(ideal),
        _discounted(gains[:_CUTOFF]) / _discounted(ideal[:_CUTOFF]),
        np.count_nonzero(gains[:_CUTOFF]) / _CUTOFF,
    )


def _discounted(gains: np.ndarray) -> float:
    return (gains / np.log2(np.arange(2, len(gains) + 2))).sum()
