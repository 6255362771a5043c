"""Link files, symmetrisation and error rates."""

import re
from itertools import product
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate import Alignment, alignment_error_rate

from dragoman import DragomanError
from dragoman.align.alignments import Alignments
from dragoman.align.settings import Heuristic
from dragoman.align.symmetrize import symmetrize
from dragoman.metrics.aer import alignment_quality

HEURISTICS = get_args(Heuristic)


def links_below(limit, least=0):
    return st.sets(st.tuples(*[st.integers(0, limit - 1)] * 2), min_size=least, max_size=10)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("links") / "file"


@given(st.lists(links_below(1_000_000), min_size=1, max_size=5))
def test_writing_and_reading(path, pairs):
    Alignments.from_lists(pairs).write(path)
    lines = [" ".join(f"{i}-{j}" for i, j in sorted(links)) + "\n" for links in pairs]
    assert path.read_text() == "".join(lines)
    assert list(Alignments.read(path)) == list(map(sorted, pairs))


def test_confidences_are_written_and_read_past(path):
    plain = Alignments.from_lists([[(0, 0), (1, 12), (2, 2)]])
    rated = Alignments(plain.links, plain.offsets, np.float32([1, 0.0456, 0.9999]))
    rated.write(path, confidences=True)
    assert path.read_text() == "0-0:1.000 1-12:0.046 2-2:1.000\n"
    assert list(Alignments.read(path)) == list(plain)


def test_gold_marks_empty_lines_disorder_and_one_based_positions(path):
    path.write_bytes(b"\xef\xbb\xbf3p1  1-1\t2?2 1?1 1-1 \r\n\r\n4P4")
    sure, possible = Alignments.read_gold(path, one_based=True)
    assert list(sure) == [[(0, 0)], [], []]
    assert list(possible) == [[(0, 0), (1, 1), (2, 0)], [], [(3, 3)]]


@pytest.mark.parametrize("bad", ["0-1", "1-", "-1-1", "1", "1-1-1", "é-1", "1-" + "9" * 20])
def test_a_bad_link_is_named_with_its_line(path, bad):
    path.write_text("1-1\n" * 300_000 + f"1-1 {bad}\n", "utf-8")
    with pytest.raises(DragomanError, match=f"line 300001: '{bad}' is not a link"):
        Alignments.read(path, one_based=True)


@given(st.lists(st.sampled_from([*"019-?p:. \nx", "1-2", " 3-4 "]), max_size=6).map("".join))
def test_the_parser_accepts_just_its_grammar(path, text):
    path.write_text(f"{text}\n")
    link = re.compile(r"(\d+)[-?p](\d+)(?::[\d.]*)?")
    lines = [list(map(link.fullmatch, line.split())) for line in text.split("\n")]
    if all(map(all, lines)):
        wanted = [sorted({(int(found[1]), int(found[2])) for found in line}) for line in lines]
        assert list(Alignments.read(path)) == wanted
    else:
        with pytest.raises(DragomanError):
            Alignments.read(path)


def test_links_are_checked_against_their_text():
    links = Alignments.from_lists([[(0, 0)], [(1, 2)]])
    links.require_within(np.array([1, 2]), np.array([1, 3]))
    with pytest.raises(DragomanError, match="line 2: link 1-2"):
        links.require_within(np.array([1, 2]), np.array([1, 2]))
    with pytest.raises(DragomanError, match="2 lines of links for 1 pairs"):
        links.require_within(np.array([1]), np.array([1]))


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_symmetrisation_is_that_of_atools(data, path, heuristic):
    directions = (Alignments.read(data / f"oracles/{way}.links") for way in ("forward", "reverse"))
    symmetrize(*directions, heuristic).write(path)
    assert path.read_bytes() == (data / f"oracles/{heuristic}.links").read_bytes()


def merged(forward, reverse, heuristic):
    if heuristic in ("intersect", "union"):
        return forward & reverse if heuristic == "intersect" else forward | reverse
    links, size = forward & reverse, None

    def free_ends(link):
        return sum(all(link[end] != other[end] for other in links) for end in (0, 1))

    while size != len(links):
        size = len(links)
        for i, j in sorted(forward | reverse):
            if free_ends((i, j)) and links & set(product((i - 1, i, i + 1), (j - 1, j, j + 1))):
                links.add((i, j))
    for link in sorted(forward) + sorted(reverse) if "final" in heuristic else ():
        if free_ends(link) > heuristic.endswith("and"):
            links.add(link)
    return links


@given(st.lists(st.tuples(links_below(5), links_below(5)), min_size=1, max_size=4))
def test_symmetrisation_follows_its_definition(pairs):
    forward, reverse = map(Alignments.from_lists, zip(*pairs))
    for heuristic in HEURISTICS:
        wanted = [sorted(merged(*pair, heuristic)) for pair in pairs]
        assert list(symmetrize(forward, reverse, heuristic)) == wanted


def test_symmetrisation_refuses_unequal_files_and_unknown_heuristics():
    one, two = Alignments.from_lists([[]]), Alignments.from_lists([[], []])
    with pytest.raises(DragomanError, match=r"1 lines.* 2"):
        symmetrize(one, two)
    with pytest.raises(DragomanError, match="grow-diag"):
        symmetrize(one, one, "grow")


@given(links_below(4), links_below(4, least=1), links_below(4))
def test_error_rate_is_that_of_nltk(found, sure, possible):
    theirs = alignment_error_rate(Alignment(sure), Alignment(found), Alignment(sure | possible))
    assert alignment_quality([found], [sure], [possible]).aer == pytest.approx(100 * theirs)


def test_links_count_only_in_their_own_pair():
    quality = alignment_quality([[(0, 0), (1, 1)], [(2, 2)]], [[(0, 0)], [(1, 1)]], [[], [(2, 2)]])
    assert quality == pytest.approx((200 / 3, 50, 40))
    with pytest.raises(DragomanError, match="gold links for 2"):
        alignment_quality([[]], [[], []])
    with pytest.raises(DragomanError, match="no sure link"):
        alignment_quality([[]], [[]])
