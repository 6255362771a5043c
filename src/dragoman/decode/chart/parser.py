"""Running the chart search over a batch of sentences."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dragoman.decode.chart.items import Scorer, new_chart
from dragoman.decode.chart.matches import match_gapped
from dragoman.decode.chart.search import Limits, Sentence, new_workspace, parse
from dragoman.decode.chart.trees import Parsed
from dragoman.decode.features import GLUE
from dragoman.decode.options import Source, source_ids

if TYPE_CHECKING:
    from dragoman.decode.decoder import Decoder

_CELL_SHARE = 2  # a span's cell gets this many times fewer pops than the beam
_MARGIN = 1.0  # in units of the language models' weight, times the root of the beam


def arcs_per_word(decoder: "Decoder") -> int:
    """The most that the search can score."""
    return decoder.search.beam + _widest_cell(decoder) * _limits(decoder).cell_beam


def parse_each(decoder: "Decoder", sources: Sequence[Source]) -> Iterator[Parsed]:
    widest, limits = _widest_cell(decoder), _limits(decoder)
    ids, firsts = source_ids(sources, decoder.table)
    found = match_gapped(decoder.table, ids, firsts, decoder.search.distortion_limit)
    batch = decoder.options(sources, found.matches["node"])
    orders = np.array([reader.model.order for reader in decoder.readers.values()])
    scorer = Scorer(batch.options, batch.word_ids, decoder.models, orders, decoder.weights[GLUE])
    words = max(map(len, batch.spans))
    work = new_workspace(limits, words, widest, len(found.matches) + 1)
    chart = new_chart(words * arcs_per_word(decoder), orders)
    for first, spans in zip(firsts.tolist(), batch.spans):
        first_match = found.first[first : first + len(spans)]
        parse(
            scorer, Sentence(spans, first_match, found.matches, batch.gapped), limits, chart, work
        )
        yield Parsed(chart, batch, decoder.weights)


def _widest_cell(decoder: "Decoder") -> int:
    return max(decoder.search.distortion_limit, decoder.table.longest_source)


def _limits(decoder: "Decoder") -> Limits:
    beam, unit = decoder.search.beam, decoder.score_unit
    return Limits(beam, -(-beam // _CELL_SHARE), _MARGIN * math.sqrt(beam) * unit or math.inf)
