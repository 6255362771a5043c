import random

import pytest

from dragoman import Aligner

_DIGITS_AS_LETTERS = str.maketrans("0123456789", "abdefghjlm")


@pytest.fixture(scope="session")
def invented():
    """400 pairs in two invented languages, and their true links.

    s1 translates as tb, s2 as td, s12 as tbd. Every third word is an adjective, which changes
    places with the word after it.
    """
    generator = random.Random(0)
    source, target, links = [], [], []
    for _ in range(400):
        words = generator.sample(range(60), generator.randint(3, 12))
        order, position = list(range(len(words))), 0
        while position + 1 < len(words):
            if words[position] % 3 == 0:
                order[position : position + 2] = position + 1, position
                position += 1
            position += 1
        source.append([f"s{word}" for word in words])
        target.append([f"t{words[i]}".translate(_DIGITS_AS_LETTERS) for i in order])
        links.append(sorted((i, j) for j, i in enumerate(order)))
    return source, target, links


@pytest.fixture(scope="session")
def aligner(invented):
    return Aligner.train(*invented[:2])
