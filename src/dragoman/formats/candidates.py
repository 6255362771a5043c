"""One system's candidates for each sentence: plain lines, a Moses n-best list, or JSON Lines."""

import json
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.paths import StrPath
from dragoman.formats.nbest import parse_nbest

Scored = list[tuple[str, float]]

FORMATS = ("lines", "nbest", "jsonl")
_TELLING_LINES = 4  # so that a list under a title is refused, not taken for text
_LIST_KEYS = ("candidates", "translations")
_NBEST_START = re.compile(r"\s*\d+\s*\|\|\|.*\|\|\|")
_JSON_START = re.compile(r'\s*(\{\s*"[^"]*"\s*:|\[\s*(\{\s*"|".*"\s*\]\s*$))')
_JSON_LAYOUT = (
    'expected ["text", ...], [{"text": ..., "score": ...}, ...] or '
    '{"candidates": [...], "scores": [...]} on one line, with a finite score for all or none; '
    "mend the line, or name another --format"
)


def read_candidates(
    path: StrPath, format: str | None = None, encoding: str = "utf-8"
) -> list[Scored]:
    """Each sentence's texts and scores. The file's name and first lines tell its format."""
    if format not in (None, *FORMATS):
        raise DragomanError(f"no format {format!r}; choose from {', '.join(FORMATS)}")
    lines = list(read_lines(path, encoding))
    format = format or _format_of(path, list(islice(filter(str.strip, lines), _TELLING_LINES)))
    if format == "lines":
        return [[(line, 0.0)] for line in lines]
    if format == "nbest":
        lists = parse_nbest(lines, path)
        return [[(entry.text, entry.score) for entry in entries] for entries in lists]
    return list(_parse_json_lines(lines, path))


def _format_of(path: StrPath, first_lines: list[str]) -> str:
    name = Path(path).name.lower().removesuffix(".gz")
    if name.endswith((".jsonl", ".json")) or any(map(_JSON_START.match, first_lines)):
        return "jsonl"
    is_nbest = name.endswith(".nbest") or any(map(_NBEST_START.match, first_lines))
    return "nbest" if is_nbest else "lines"


def _parse_json_lines(lines: list[str], path: StrPath) -> Iterator[Scored]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _scored(json.loads(line))
            except (ValueError, TypeError, LookupError, RecursionError):
                raise DragomanError(_JSON_LAYOUT, path, number) from None


def _scored(record: Any) -> Scored:
    items, scores = record, None
    if isinstance(record, dict):
        record = _lowered(record)
        items = next((record[key] for key in _LIST_KEYS if key in record), None)
        scores = record.get("scores")
    if not (isinstance(items, list) and items):
        raise ValueError
    entries = [_lowered(item) if isinstance(item, dict) else {"text": item} for item in items]
    texts = [entry["text"] for entry in entries]
    if scores is None:
        scores = [entry.get("score") for entry in entries]
    if all(score is None for score in scores):
        scores = [0] * len(texts)
    "".join(texts).encode()  # refuses other types, and half a surrogate pair
    if not all(type(score) in (int, float) and abs(score) < sys.float_info.max for score in scores):
        raise ValueError
    return list(zip(texts, map(float, scores), strict=True))


def _lowered(record: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in record.items()}
