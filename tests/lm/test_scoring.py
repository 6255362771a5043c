import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm.lm_reference import LN_10, SMOOTHERS, corpora, ngram_counts, padded, sentences

from dragoman import LanguageModel
from dragoman.lm.encoding import encode_block, new_lexicon

WORDS = [
    "a",
    "É",
    "abcdefg",
    "abcdefgh",
    "abcdefghi",
    "\0a",
    "abcdefg\1hi\x1f",
    "a" * 16,
    "x\u00a0y",
    "l'eau,",
    "日本語",
]
lines = st.lists(st.sampled_from([*WORDS, *" \t\n\r\f", " ", " ", "<s>", "</s>"])).map("".join)


@pytest.mark.parametrize("characters", [False, True])
@pytest.mark.parametrize("tokenized", [False, True])
@given(st.lists(lines, max_size=20), st.booleans(), st.booleans(), st.booleans())
def test_every_way_of_scoring_agrees(characters, tokenized, text, lowercase, begin, end):
    options = {"characters": characters, "tokenized": tokenized, "lowercase": lowercase}
    model = LanguageModel.train([" ".join(WORDS), *text[::2]], 3, markers="drop", **options)
    ends = {"begin": begin, "end": end}
    tokens = [model.splitter.tokens(line) for line in text]
    expected = pytest.approx([model.ln_probability(each, **ends) for each in tokens])
    assert [model.ln_probability(line, **ends) for line in text] == expected
    assert model.ln_probabilities(text, **ends).tolist() == expected
    assert model.ln_probabilities(tokens, **ends).tolist() == expected


def test_a_word_is_not_taken_for_another_with_its_hash():
    lexicon = new_lexicon(["<unk>", "<s>", "</s>", "parliament"])
    assert encode_block("parliament\n", lexicon).tolist() == [1, 3, 2]
    for other in (b"government", b"parliamens", b"parliaments", b"parl"):
        collision = lexicon._replace(spellings=lexicon.spellings.replace(b"parliament", other))
        assert encode_block("parliament\n", collision).tolist() == [1, 0, 2]


def test_equals_kenlm_query(data):
    model = LanguageModel.load(data / "oracles/lm.arpa")
    report = (data / "oracles/input.en.scores").read_text().splitlines()
    totals = [float(line.split()[1]) * LN_10 for line in report[:-4]]
    assert model.ln_probabilities(data / "oracles/input.en") == pytest.approx(totals, abs=1e-4)
    result = model.perplexity(data / "oracles/input.en")
    found = (
        result.perplexity,
        result.perplexity_without_unknown,
        result.unknown_words,
        result.tokens,
    )
    assert found == pytest.approx([float(line.split()[-1]) for line in report[-4:]])


@given(corpora, sentences)
def test_matched_order(corpus, sentence):
    model, seen = LanguageModel.train(corpus, 4), ngram_counts(padded(corpus), 4)
    scores = model.score_words(sentence)
    (words,) = padded([sentence])
    for stop, score in enumerate(scores, 2):
        lengths = [n for n in range(1, min(stop, 4) + 1) if tuple(words[stop - n : stop]) in seen]
        assert (score.length, score.unknown) == (max(lengths, default=1), not lengths)
    (batch,) = model.score_batches([sentence])
    assert batch.lengths[1:].tolist() == [score.length for score in scores]


@given(corpora, st.lists(sentences, max_size=10))
def test_a_state_is_the_longest_suffix_that_can_be_extended(corpus, probes):
    model = LanguageModel.train(corpus, 4)
    contexts = {ngram[:-1] for ngram in ngram_counts(padded(corpus), 4)}
    pairs = {((), model.empty_state)}
    for words in padded([*corpus, *probes]):
        state = model.begin_state
        for stop in range(2, len(words) + 1):
            _, state = model.advance(state, words[stop - 1])
            suffixes = (tuple(words[start:stop]) for start in range(stop + 1))
            pairs.add((next(suffix for suffix in suffixes if suffix in contexts), state))
    assert len(pairs) == len(dict(pairs)) == len({state for _, state in pairs})


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@given(corpora)
def test_upper_bounds_are_admissible(smoothing, corpus):
    model = LanguageModel.train(corpus, 3, smoothing)
    for context in [(), *ngram_counts(corpus, 2)]:
        for begin in (False, True):
            words, logps = zip(*model.next_words(context, None, begin=begin))
            assert (model.upper_bounds()[model.encode(words)] >= logps).all()


def test_impossible_sentences_make_perplexity_infinite():
    model = LanguageModel.train(["a b", "a c"], 2, "mle")
    assert model.perplexity(["a b"]).perplexity == pytest.approx(2 ** (1 / 3))
    result = model.perplexity(["a b", "b a", "a zebra"])
    assert (result.perplexity, result.impossible_sentences) == (math.inf, 2)
    assert "2 of 3 sentences" in str(result)


def test_next_words():
    model = LanguageModel.train(["a b", "a b", "a c"], 2, "mle")
    words, logps = zip(*model.next_words("a"))
    assert (words, np.exp(logps)) == (("b", "c"), pytest.approx([2 / 3, 1 / 3]))
    assert len(model.next_words("a", 1)) == 1


@pytest.mark.parametrize("smoothing", ["kneser-ney", "good-turing"])
def test_samples_follow_the_distribution(smoothing):
    model = LanguageModel.train(["a b c", "a b d", "b e", "f a b c", "b b"], 3, smoothing)
    samples = model.sample(8000, start="a b", max_length=1, seed=1)
    drawn = Counter([*sample.split(), "</s>"][2] for sample in samples)
    for word, logp in model.next_words("a b", None):
        assert drawn[word] / len(samples) == pytest.approx(math.exp(logp), abs=0.02)
    assert model.sample(20, seed=1) == model.sample(20, seed=1) != model.sample(20, seed=2)


def test_samples_of_characters_are_text():
    assert LanguageModel.train(["to be"], 3, "mle", characters=True).sample() == ["to be"]


def test_one_string_is_not_a_batch():
    with pytest.raises(TypeError):
        LanguageModel.train(["a"]).ln_probabilities("a")
