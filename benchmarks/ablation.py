"""What each part of the phrase model is worth: dev BLEU without it.

    python benchmarks/ablation.py

Each variant is tuned afresh on a slice of the training text, and decodes the dev set by Viterbi.
To save time the slice is not put back, and the text is aligned only once.
"""

from dataclasses import replace

from measure import DATA

import dragoman
from dragoman.consensus.decision import Decision
from dragoman.core.workers import Workers
from dragoman.decode.options import Source
from dragoman.formats.parallel import parallel_batches, parallel_text
from dragoman.rules.build import Extraction
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines
from dragoman.translator.cleaning import training_pairs
from dragoman.translator.held_out import hold_out
from dragoman.translator.material import prepare
from dragoman.translator.models import estimate
from dragoman.translator.recipe import Recipe
from dragoman.translator.sentences import Preparer
from dragoman.translator.stages import Stages
from dragoman.translator.texts import Texts
from dragoman.translator.tuning import Objective, tuned
from dragoman.translator.unknown_words import StandIns

MULTI30K = [DATA / "multi30k" / name for name in ("train.en", "train.de", "dev.en", "dev.de")]
TASKS = {
    ("fr", "en"): (
        DATA / "hansard/Training",
        [DATA / f"hansard/eval/dev.{x}" for x in ("fr", "en")],
    ),
    ("en", "de"): (MULTI30K[:2], MULTI30K[2:]),
    ("de", "en"): (MULTI30K[:2], MULTI30K[2:]),
}
VARIANTS = {
    "the default": Recipe(),
    "no class model": Recipe(class_model=False),
    "no bilingual model": Recipe(bilingual_model=False),
    "no rarity or unlinked counts": Recipe(extraction=Extraction(reliability=False)),
    "none of the three": Recipe("phrase", 5, Extraction(reliability=False), False, False),
}


def bleu(decoder, texts, dev, stand_ins=True):
    known = StandIns(texts if stand_ins else replace(texts, tokenized=True), decoder.table)
    sentences = list(map(Preparer(texts, known).prepare, dev.sources))
    found = decoder.best([sentence.source for sentence in sentences])
    output = [texts.join(texts.recase(b.words, s.tokens)) for b, s in zip(found, sentences)]
    return f"{dragoman.evaluate(output, dev.targets).bleu:.2f}"


def ablate(languages, corpus, dev):
    texts, dev = Texts(*languages), parallel_text(dev, languages)
    workers = Workers()
    _, *pairs = training_pairs(parallel_batches(corpus, languages), texts, workers)
    material = prepare(*pairs, None, Recipe(), workers, Stages())
    held = hold_out(material.source)
    tuning, rest = material.select(held.nonzero()[0]), material.select((~held).nonzero()[0])
    sources, references = list(map(Source, tuning.source)), [[words] for words in tuning.target]
    # Every word, so that any stand-in has its rules.
    words = Corpus.from_sentences([word] for word in material.source.vocabulary.words)
    needed = Corpus.concatenate(
        [tuning.source, texts.source_corpus(corpus_from_lines(dev.sources)), words]
    )
    for name, recipe in VARIANTS.items():
        used = rest if recipe.class_model else rest._replace(classes=None)
        untuned = estimate(used, recipe, needed, workers, Stages())
        weights = tuned(untuned, Decision(), sources, references, Objective(), None).weights
        decoder = replace(untuned, weights=weights)
        print(*languages, name, bleu(decoder, texts, dev), sep="\t", flush=True)
        if recipe == Recipe():
            print(*languages, "no stand-ins", bleu(decoder, texts, dev, False), sep="\t")
            print(*languages, "no tuning", bleu(untuned, texts, dev), sep="\t")


if __name__ == "__main__":
    for languages, (corpus, dev) in TASKS.items():
        ablate(languages, corpus, dev)
