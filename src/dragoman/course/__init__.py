"""The Hansard assignment's functions, under the names that it gives them."""

from dragoman.course.bigrams import lm_prob, lm_train, perplexity
from dragoman.course.bleu import BLEU_score
from dragoman.course.decoding import decode
from dragoman.course.preprocessing import preprocess
from dragoman.course.word_tables import align_ibm1

log_prob = lm_prob

__all__ = [
    "BLEU_score",
    "align_ibm1",
    "decode",
    "lm_prob",
    "lm_train",
    "log_prob",
    "perplexity",
    "preprocess",
]
