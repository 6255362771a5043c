"""Querying a model from a kernel: `logp, state = advance(model, state, word)`.

A model is a back-off automaton in one int32 array, and a state is the offset of a record:

    slots * 32 + context length | back-off weight | suffix state | (word, logp, next state) * slots

So a small context costs one cache miss. Only a context that can change a later score is a state,
which lets hypotheses recombine. State 0 is the empty context, and its arcs are indexed by word.
The others are ordered hash tables (Amble and Knuth, 1974): words were inserted in rising order,
so a search ends at the first word that is not smaller. An empty slot is larger than any word.

Whatever the array holds beyond state 0's record, a query stays inside it and ends.
"""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import float_from_bits, prefetch
from dragoman.core.types import Ids

MAX_ORDER = 20
UNKNOWN_WORD, BEGIN_WORD, END_WORD = 0, 1, 2
SPECIAL_WORDS = ("<unk>", "<s>", "</s>")

SHAPE, BACKOFF, SUFFIX, HEADER_SIZE = 0, 1, 2, 3
WORD, LOGP, NEXT, ARC_SIZE = 0, 1, 2, 3
LENGTH_BITS = 5
LENGTH_MASK = (1 << LENGTH_BITS) - 1
MAX_STATE = EMPTY_SLOT = (1 << 31) - 1
MAX_LISTED_ARCS = 4  # searched from the first; with their header they fill a cache line
NO_ARC = 0


@kernel(inline=True)
def advance(model: Ids, state: int, word: int) -> tuple[float, int]:
    """The natural log probability (float32) of a word of the model, and the state after it."""
    logp, state, _ = match(model, state, word)
    return logp, state


@kernel(inline=True)
def match(model: Ids, state: int, word: int) -> tuple[float, int, int]:
    """As `advance`, and also the length of the n-gram that was found."""
    backoff = np.float32(0)
    arc, length = HEADER_SIZE + ARC_SIZE * (word & MAX_STATE), 1
    record = state & MAX_STATE
    for _ in range(MAX_ORDER):
        if record == 0 or not is_record(model, record):
            break
        suffix = model[record + SUFFIX] & MAX_STATE
        prefetch(model, suffix)
        found = find_arc(model, record, word)
        if found != NO_ARC:
            arc, length = found, (model[record + SHAPE] & LENGTH_MASK) + 1
            break
        backoff += float_from_bits(model[record + BACKOFF])
        record = suffix
    logp = backoff + float_from_bits(model[np.uint64(arc + LOGP)])
    return logp, model[np.uint64(arc + NEXT)] & MAX_STATE, length  # type: ignore[return-value]


@kernel(inline=True)
def prefetch_state(model: Ids, state: int) -> None:
    """Start loading a state's record, some time before a query from it."""
    prefetch(model, state)
    prefetch(model, state + HEADER_SIZE + ARC_SIZE - 1)


@kernel(inline=True)
def context_length(model: Ids, state: int) -> int:
    """How many of the latest words a state remembers."""
    return model[state + SHAPE] & LENGTH_MASK if is_record(model, state) else 0


@kernel(inline=True)
def is_record(model: Ids, state: int) -> bool:
    """Whether a record at this offset would lie inside the model."""
    room = len(model) - state - HEADER_SIZE
    return room >= 0 and ARC_SIZE * slot_count(model, state) <= room


@kernel(inline=True)
def slot_count(model: Ids, state: int) -> int:
    return (model[np.uint64(state + SHAPE)] & MAX_STATE) >> LENGTH_BITS


@kernel(inline=True)
def first_slot(word: int, slots: int) -> int:
    """Where the search for a word starts."""
    return (((word * 0x9E3779B1) & 0xFFFFFFFF) * slots) >> 32 if slots > MAX_LISTED_ARCS else 0


@kernel(inline=True)
def find_arc(model: Ids, state: int, word: int) -> int:
    """The offset of a word's arc from a state other than 0, or NO_ARC."""
    slots = slot_count(model, state)
    slot = first_slot(word, slots)
    for _ in range(slots):
        arc = state + HEADER_SIZE + ARC_SIZE * slot
        found = model[np.uint64(arc + WORD)]
        if found >= word:
            return arc if found == word else NO_ARC
        slot = slot + 1 if slot + 1 < slots else 0
    return NO_ARC
