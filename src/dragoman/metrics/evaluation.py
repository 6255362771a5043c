"""BLEU and chrF as they are reported: computed by sacreBLEU, from raw text."""

import logging
import unicodedata
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from dragoman.core.display import html_table
from dragoman.core.errors import DragomanError
from dragoman.core.strings import listed
from dragoman.core.types import Floats, Longs

# sacreBLEU's other tokenisers need further packages, or download a model.
TOKENIZERS = ("13a", "intl", "zh", "char", "none")
RESAMPLES = 1000
_SEED = 12345  # sacreBLEU's, so that both draw the same samples
_TOKENISED_LINES = 100  # where sacreBLEU warns too
_UNSPACED_CHARACTERS_PER_TOKEN = 15
_LINES_PER_BATCH = 100
_Rows = list[list[float]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """One system's scores, from 0 to 100. Only `compare` fills in the margins and p-values."""

    bleu: float
    chrf: float
    precisions: list[float]  # of BLEU's four orders
    brevity_penalty: float
    hypothesis_length: int
    reference_length: int
    bleu_signature: str
    chrf_signature: str
    sentence_bleu: list[float] = field(repr=False)  # with effective order
    sentence_chrf: list[float] = field(repr=False)
    bleu_margin: float | None = None  # half the width of the 95% confidence interval
    chrf_margin: float | None = None
    bleu_p_value: float | None = None  # of the difference from the first system
    chrf_p_value: float | None = None

    @property
    def length_ratio(self) -> float:
        return self.hypothesis_length / self.reference_length if self.reference_length else 0.0

    def __str__(self) -> str:
        precisions = "/".join(f"{precision:.1f}" for precision in self.precisions)
        return (
            f"BLEU {self.bleu:.2f}  (precisions {precisions}, "
            f"brevity penalty {self.brevity_penalty:.3f}, length ratio {self.length_ratio:.3f})\n"
            f"chrF {self.chrf:.2f}"
        )

    def _repr_html_(self) -> str:
        rows = [
            ("BLEU", f"{self.bleu:.2f}", self.bleu_signature),
            ("chrF", f"{self.chrf:.2f}", self.chrf_signature),
        ]
        return html_table(("Metric", "Score", "Signature"), rows)


def evaluate(
    hypotheses: Iterable[str],
    references: Iterable[str] | Iterable[Iterable[str]],
    *,
    tokenize: str = "13a",
    lowercase: bool = False,
) -> Evaluation:
    """Score translations against references.

    Args:
        hypotheses: One raw translation for each sentence.
        references: One for each sentence; or several such lists, as if one for each file.
        tokenize: How BLEU splits words; one of `TOKENIZERS`.
        lowercase: Ignore case, in both metrics.

    >>> round(evaluate(["The cat sat on a mat."], ["The cat sat on the mat."]).bleu, 1)
    48.9
    """
    return _Scorer(references, tokenize, lowercase).measure([hypotheses])[0][0]


def compare(
    systems: Iterable[Iterable[str]],
    references: Iterable[str] | Iterable[Iterable[str]],
    *,
    tokenize: str = "13a",
    lowercase: bool = False,
) -> list[Evaluation]:
    """Evaluate each system, and test it against the first by paired bootstrap (Koehn 2004)."""
    scorer = _Scorer(references, tokenize, lowercase)
    results, bleu_statistics, chrf_statistics = zip(*scorer.measure(systems))
    bleus = _resampled_scores(scorer.bleu, np.stack(bleu_statistics, axis=1))
    chrfs = _resampled_scores(scorer.chrf, np.stack(chrf_statistics, axis=1))
    first = results[0]
    return [
        replace(
            result,
            bleu_margin=_margin(bleu),
            chrf_margin=_margin(chrf),
            bleu_p_value=_p_value(bleu - bleus[0], result.bleu - first.bleu) if rank else None,
            chrf_p_value=_p_value(chrf - chrfs[0], result.chrf - first.chrf) if rank else None,
        )
        for rank, (result, bleu, chrf) in enumerate(zip(results, bleus, chrfs))
    ]


class _Scorer:
    def __init__(self, references: Iterable[Any], tokenize: str, lowercase: bool) -> None:
        if tokenize not in TOKENIZERS:
            raise DragomanError(f"no tokeniser {tokenize!r}; choose from {', '.join(TOKENIZERS)}")
        self.sets = _reference_sets(references)
        self.bleu = BLEU(lowercase, force=True, tokenize=tokenize)
        self.chrf = CHRF(lowercase=lowercase)

    def measure(self, systems: Iterable[Iterable[str]]) -> list[tuple[Evaluation, Longs, Longs]]:
        """Each system's scores, and its sentences' statistics for BLEU and for chrF."""
        texts = [_strings(system, "hypotheses") for system in systems]
        if not texts:
            raise DragomanError("there are no systems to compare; give at least one")
        for lines in texts:
            _check_lengths(lines, self.sets)
        rows = (self._statistics(metric, texts) for metric in (self.bleu, self.chrf))
        return list(map(self._summed_up, texts, *rows))

    def _statistics(self, metric: Any, texts: list[list[str]]) -> list[_Rows]:
        """References are prepared once for all systems, a few at a time: each takes 25 kB."""
        rows: list[_Rows] = [[] for _ in texts]
        for start in range(0, len(texts[0]), _LINES_PER_BATCH):
            batch = slice(start, start + _LINES_PER_BATCH)
            metric._ref_cache = metric._cache_references([each[batch] for each in self.sets])
            for own, lines in zip(rows, texts):
                own += metric._extract_corpus_statistics(lines[batch], None)
        return rows

    def _summed_up(
        self, lines: list[str], bleu_rows: _Rows, chrf_rows: _Rows
    ) -> tuple[Evaluation, Longs, Longs]:
        bleu = self.bleu._aggregate_and_compute(bleu_rows)
        self._warn(lines, bleu)
        short_bleu = BLEU(effective_order=True)
        result = Evaluation(
            bleu=min(bleu.score, 100.0),  # rounding can carry a perfect score past it
            chrf=self.chrf._aggregate_and_compute(chrf_rows).score,
            precisions=bleu.precisions,
            brevity_penalty=bleu.bp,
            hypothesis_length=bleu.sys_len,
            reference_length=bleu.ref_len,
            bleu_signature=str(self.bleu.get_signature()),
            chrf_signature=str(self.chrf.get_signature()),
            sentence_bleu=[min(score, 100.0) for score in _scores(short_bleu, bleu_rows)],
            sentence_chrf=_scores(self.chrf, chrf_rows),
        )
        return result, np.array(bleu_rows), np.array(chrf_rows)

    def _warn(self, lines: list[str], bleu: Any) -> None:
        if bleu.totals[-1] == 0:
            log.warning("BLEU is 0 because no hypothesis has four tokens; go by chrF")
        if sum(map(len, lines)) > _UNSPACED_CHARACTERS_PER_TOKEN * bleu.sys_len > 0:
            log.warning("the text has few spaces; for BLEU, use --tokenize zh or --tokenize char")
        if sum(line.endswith(" .") for line in lines) >= _TOKENISED_LINES:
            log.warning("the hypotheses look tokenised; published scores are of detokenised text")
        if len({_is_mostly_composed(text) for text in (lines, *self.sets)}) > 1:
            log.warning("only some of the texts have decomposed accents; convert them all to NFC")


def _is_mostly_composed(lines: list[str]) -> bool:
    composed = [unicodedata.is_normalized("NFC", line) for line in lines if not line.isascii()]
    return 2 * sum(composed) >= len(composed)


def _strings(lines: Iterable[str], name: str) -> list[str]:
    strings = listed(lines, f"the {name} as a list of strings")
    if not all(isinstance(line, str) for line in strings):
        raise TypeError(f"expected the {name} as a list of strings, one for each sentence")
    return strings


def _reference_sets(references: Iterable[Any]) -> list[list[str]]:
    items: list[Any] = listed(references, "the references as a list of strings")
    groups = [items] if all(isinstance(item, str) for item in items) else items
    sets = [_strings(group, "references") for group in groups]
    if not all(sets):
        raise DragomanError("there are no references; give one for each sentence")
    return sets


def _check_lengths(hypotheses: Sized, sets: list[list[str]]) -> None:
    for references in sets:
        if len(references) != len(hypotheses):
            transposed = len(sets) == len(hypotheses) > 1
            raise DragomanError(
                f"there are {len(hypotheses)} hypotheses but {len(references)} references; "
                + (
                    "group the references by file, not by sentence: list(zip(*references))"
                    if transposed
                    else "give one reference for each hypothesis in every list of references"
                )
            )


def _scores(metric: Any, rows: _Rows) -> list[float]:
    return [metric._compute_score_from_stats(row).score for row in rows]


def _resampled_scores(metric: Any, statistics: Longs) -> Floats:
    """(systems, RESAMPLES) scores from (sentences, systems, statistics), on shared samples."""
    count, systems, _ = statistics.shape
    table = statistics.reshape(count, -1).astype(np.float64)
    random = np.random.default_rng(_SEED)
    scores = []
    for _ in range(RESAMPLES):
        draws = np.bincount(random.choice(count, count), minlength=count)
        scores.append(_scores(metric, (draws @ table).reshape(systems, -1).tolist()))
    return np.array(scores).T


def _margin(scores: Floats) -> float:
    ordered, tail = np.sort(scores), len(scores) // 40
    return float(ordered[-1 - tail] - ordered[tail]) / 2


def _p_value(resampled_differences: Floats, difference: float) -> float:
    """As in sacreBLEU, except that ties count, so a system never differs from its own copy."""
    sizes = np.abs(resampled_differences)
    return float(np.sum(sizes - sizes.mean() >= abs(difference)) + 1) / (len(sizes) + 1)
