"""What each part of the phrase model is worth: dev BLEU without it.

    python benchmarks/ablation.py

Each variant is tuned afresh on a slice of the training text, and decodes the dev set by Viterbi.
To save time the slice is not put back, and the text is aligned only once.
"""

from dataclasses import replace

from measure import DATA

import dragoman
from dragoman.consensus.decision import Decision
from dragoman.decode.options import Source
from dragoman.formats.parallel import parallel_text
from dragoman.rules.build import Extraction
from dragoman.text.corpus import Corpus
from dragoman.translator.cleaning import training_pairs
from dragoman.translator.models import Recipe, estimate, prepare
from dragoman.translator.sentences import Preparer
from dragoman.translator.texts import Texts
from dragoman.translator.tuning import Objective, hold_out, tuned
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
    pairs = training_pairs(parallel_text(corpus, languages), texts, None)
    material = prepare(*pairs, None, Recipe(), None)
    held = hold_out(material.source)
    tuning, rest = material.select(held), material.select(~held)
    sources, references = list(map(Source, tuning.source)), [[words] for words in tuning.target]
    # Every word, so that any stand-in has its rules.
    words = Corpus.from_sentences([word] for word in material.source.vocabulary.words)
    needed = Corpus.concatenate([tuning.source, texts.source_corpus(dev.sources, None), words])
    for name, recipe in VARIANTS.items():
        used = rest if recipe.class_model else rest._replace(classes=None)
        untuned = estimate(used, recipe, needed, None)
        weights = tuned(untuned, Decision(), sources, references, Objective(), None).weights
        decoder = replace(untuned, weights=weights)
        print(*languages, name, bleu(decoder, texts, dev), sep="\t", flush=True)
        if recipe == Recipe():
            print(*languages, "no stand-ins", bleu(decoder, texts, dev, False), sep="\t")
            print(*languages, "no tuning", bleu(untuned, texts, dev), sep="\t")


if __name__ == "__main__":
    for languages, (corpus, dev) in TASKS.items():
        ablate(languages, corpus, dev)
