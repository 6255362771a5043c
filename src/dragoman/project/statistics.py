"""Word counts by file and by match band, as OmegaT draws the bands."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from dragoman.core.display import html_table
from dragoman.memory.memory import Match
from dragoman.memory.words import word_count
from dragoman.project.segment import Segment

_FUZZY_BANDS = {95: "95-100%", 85: "85-94%", 75: "75-84%", 50: "50-74%", 0: "no match"}
BANDS = ("translated", "exact", "repetitions", *_FUZZY_BANDS.values())


@dataclass
class Count:
    segments: int = 0
    words: int = 0  # with numbers, without tags


@dataclass
class Progress:
    total: Count = field(default_factory=Count)
    translated: Count = field(default_factory=Count)
    drafts: Count = field(default_factory=Count)


@dataclass
class Statistics:
    """`exact` is untranslated, but in the memory. `repetitions` are further occurrences."""

    files: dict[str, Progress] = field(default_factory=dict)
    bands: dict[str, Count] = field(default_factory=lambda: {band: Count() for band in BANDS})

    def _repr_html_(self) -> str:
        files = (
            (name, *(f"{count.segments:,}" for count in (file.total, file.translated, file.drafts)))
            for name, file in self.files.items()
        )
        bands = ((band, f"{n.segments:,}", f"{n.words:,}") for band, n in self.bands.items())
        by_file = html_table(("File", "Segments", "Translated", "Drafted"), files)
        return by_file + html_table(("Band", "Segments", "Words"), bands)


def count_words(segments: Iterable[Segment], matches: Callable[[str], list[Match]]) -> Statistics:
    statistics, seen = Statistics(), set()
    for segment in segments:
        progress = statistics.files.setdefault(segment.file, Progress())
        if segment.translation is not None:
            counts = [statistics.bands["translated"], progress.translated]
        else:
            band = "repetitions" if segment.source in seen else _band(matches(segment.source))
            counts = [statistics.bands[band]] + [progress.drafts] * (segment.draft is not None)
            seen.add(segment.source)
        words = word_count(segment.source)
        for count in (progress.total, *counts):
            count.segments += 1
            count.words += words
    return statistics


def _band(matches: list[Match]) -> str:
    if matches and matches[0].exact and not matches[0].entry.penalty:
        return "exact"
    best = max((match.scores.verbatim for match in matches), default=0)
    return next(band for lowest, band in _FUZZY_BANDS.items() if best >= lowest)
