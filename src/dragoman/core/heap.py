"""The one heap: a binary max-heap of integer items, in two arrays that the caller owns.

The caller also keeps the size, and makes sure of room. The top is `scores[0]`, `items[0]`.
"""

from dragoman.core.compile import kernel
from dragoman.core.types import Array


@kernel(inline=True)
def push(scores: Array, items: Array, size: int, score: float, item: int) -> int:
    """Add an item; return the new size."""
    slot = size
    while slot > 0:
        parent = (slot - 1) >> 1
        if scores[parent] >= score:
            break
        scores[slot], items[slot] = scores[parent], items[parent]
        slot = parent
    scores[slot], items[slot] = score, item
    return size + 1


@kernel(inline=True)
def pop(scores: Array, items: Array, size: int) -> int:
    """Remove the top item; return the new size."""
    size -= 1
    score, item = scores[size], items[size]
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += scores[child + 1] > scores[child]  # at most the old last slot, so in range
        if child == size or scores[child] <= score:
            break
        scores[slot], items[slot] = scores[child], items[child]
        slot = child
    scores[slot], items[slot] = score, item
    return size
