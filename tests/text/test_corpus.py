import math
import random
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.core.workers import Workers
from dragoman.text import classes
from dragoman.text.casing import restore_case, truecase
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.text.endings import LAST_LETTERS, inflected_classes
from dragoman.text.reading import corpus_from_lines, split_tokens

LINES = st.lists(st.text("ab é\u00a0\t\r\n\x1c\x00\u2028"))


@given(LINES)
def test_tokenised_text_splits_on_ascii_whitespace_only(lines):
    expected = [[word.decode() for word in line.encode().split()] for line in lines]
    assert list(corpus_from_lines(lines)) == expected == list(map(split_tokens, lines))
    assert list(corpus_from_lines(lines).compact()) == expected


@given(LINES)
def test_only_equal_sentences_share_a_key(lines):
    corpus = corpus_from_lines(lines)
    keys = sentence_keys(corpus).tolist()
    sentences = list(map(tuple, corpus))
    assert len(set(keys)) == len(set(sentences)) == len(set(zip(keys, sentences)))


def test_a_string_is_not_taken_for_a_list():
    for make, text in ((corpus_from_lines, "a b"), (Corpus.from_sentences, ["a b"])):
        with pytest.raises(TypeError):
            make(text)


def test_truecasing_follows_the_inside_of_sentences():
    lines = [
        "The cat saw the dog in Paris",
        '" Paris is big . The end',
        "Cat and Dog",
        "Unseen cat",
    ]
    assert list(map(" ".join, truecase(corpus_from_lines(lines)))) == [
        "the cat saw the dog in Paris",
        '" Paris is big . the end',
        "cat and Dog",
        "unseen cat",
    ]


@pytest.mark.parametrize(
    ("source", "words", "expected"),
    [
        ("Le chat", "the cat", "The cat"),
        ("le chat", "the cat", "the cat"),
        ("LE CHAT {a}", "the cat {a}", "THE CAT {a}"),
        ("OK", "all right", "All right"),
        ("猫", "a cat", "A cat"),
        ("Un iPhone", "iPhone", "iPhone"),
        ("Oui ￭. Non", "yes ￭. no", "Yes ￭. No"),
        ("Env ￭. dix", "approx ￭. ten", "Approx ￭. ten"),
        ("<b>￭ Oui", "<b>￭ yes", "<b>￭ Yes"),
        ("Voir www.a.org", "www.a.org here", "www.a.org here"),
    ],
)
def test_case_is_restored_from_the_source(source, words, expected):
    assert restore_case(words.split(), source.split()) == expected.split()


def test_no_single_move_improves_settled_word_classes(monkeypatch):
    monkeypatch.setattr(classes, "_PASSES", 30)
    rng = random.Random(0)
    corpus = Corpus.from_sentences(rng.choices("abcdefg", range(1, 8), k=6) for _ in range(30))

    def likelihood(class_of):
        text = [-1]
        for sentence in range(len(corpus)):
            text += [*(class_of[word] for word in corpus.ids(sentence)), -1]
        bigrams, unigrams = Counter(pairwise(text)).values(), Counter(text[1:]).values()
        return sum(n * math.log(n) for n in bigrams) - 2 * sum(n * math.log(n) for n in unigrams)

    found = classes.word_classes(corpus, 3, Workers()).tolist()
    for word in range(7):
        for other in range(3):
            assert (
                likelihood([*found[:word], other, *found[word + 1 :]]) <= likelihood(found) + 1e-9
            )


def test_inflected_classes_tell_endings_apart_and_pool_rare_words():
    common = [["der", "alte", "Mann"], ["den", "alten", "Mann"]] * 9
    rare = [["Zeitung", "der", "alte"], ["den", "Wohnung"], ["alten", "jung", "Mann"]]
    corpus = Corpus.from_sentences(common + rare)

    def classes_of(clusters):
        return dict(zip(corpus.vocabulary.words, inflected_classes(corpus, clusters, Workers())))

    by_letter, found = classes_of(1), classes_of(20)
    assert by_letter["den"] == by_letter["alten"] != by_letter["alte"]
    assert found["Zeitung"] == found["Wohnung"] != found["jung"]


def test_a_script_of_many_letters_gives_few_inflected_classes():
    corpus = Corpus.from_sentences([chr(0x4E00 + n), "￭"] for n in range(500))
    assert inflected_classes(corpus, 2, Workers()).max() < 2 * LAST_LETTERS


def test_words_are_numbered_alike_however_often_the_table_grows(monkeypatch):
    monkeypatch.setattr("dragoman.text.spellings._FIRST_ROOM", 1)
    monkeypatch.setattr("dragoman.text.reading._LINES_PER_BLOCK", 7)
    chance = random.Random(0)
    sentences = [[f"é{chance.randrange(400)}" for _ in range(n % 9)] for n in range(300)]
    found, expected = corpus_from_lines(map(" ".join, sentences)), Corpus.from_sentences(sentences)
    assert found.vocabulary.words == expected.vocabulary.words
    assert len(found.vocabulary) == len(expected.vocabulary)
    assert list(found) == sentences


def test_a_reader_may_reuse_its_list():
    def sentences(tokens):
        for line in ("a b", "c"):
            tokens += line.split()
            yield tokens
            tokens.clear()

    assert list(Corpus.from_sentences(sentences([]))) == [["a", "b"], ["c"]]
