"""A corpus that is several times the Hansard, and whose vocabulary and phrases grow with it.

The first copy is the Hansard itself. In each further one, the 30 commonest words of a side stay,
and half of the others, chosen afresh by a hash, have their letters a to z rotated by the copy's
number. A word keeps its new spelling throughout the copy.
"""

import re
import string
import sys
import zlib
from collections import Counter
from functools import cache, partial
from pathlib import Path

from measure import DATA

from dragoman.core.input import read_lines
from dragoman.formats.parallel import parallel_text

LANGUAGES = ("fr", "en")
_COMMONEST = 30
_WORD = re.compile(r"([^\W\d_]+)")


def grown_hansard(folder, copies, tokenized=False):
    """The French and English paths. Files that are already in the folder are reused."""
    name = f"{'tokenized' if tokenized else 'raw'}{copies}"
    paths = [Path(folder, f"{name}.{language}") for language in LANGUAGES]
    if not all(path.exists() for path in paths):
        for path, lines in zip(paths, _hansard(tokenized)):
            _write_copies(path, lines, copies)
    return paths


def _hansard(tokenized):
    if tokenized:
        return [list(read_lines(DATA / f"hansard/tokenized/train.{each}.gz")) for each in LANGUAGES]
    text = parallel_text([DATA / "hansard/Training"], LANGUAGES)
    return text.sources, text.targets


def _write_copies(path, lines, copies):
    pieces = _WORD.split("\n".join(lines) + "\n")
    words = pieces[1::2]
    common = {word for word, _ in Counter(map(str.lower, words)).most_common(_COMMONEST)}
    draft = path.with_suffix(".partial")
    with draft.open("w", encoding="utf-8", newline="") as file:
        for copy in range(copies):
            pieces[1::2] = map(cache(partial(_respelled, common, copy)), words)
            file.write("".join(pieces))
    draft.rename(path)


def _respelled(common, copy, word):
    # Not CRC's low bit, which is linear: each copy would choose the same half, or the other one.
    if word.lower() in common or zlib.crc32(f"{copy} {word.lower()}".encode()) % 1001 % 2:
        return word
    letters = string.ascii_lowercase
    rotated = letters[copy % 26 :] + letters[: copy % 26]
    return word.translate(str.maketrans(letters + letters.upper(), rotated + rotated.upper()))


if __name__ == "__main__":
    print(*grown_hansard(sys.argv[1], int(sys.argv[2]), "--tokenized" in sys.argv))
