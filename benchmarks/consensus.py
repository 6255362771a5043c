"""Consensus decoding, confidence, MBR beside fastchrf, and system combination.

python benchmarks/consensus.py [PART...] [--models FOLDER]

The parts are rules, confidence, speed, mbr and combine. Models are kept in FOLDER, if it is given.
"""

import argparse
import tempfile
import timeit
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import sacrebleu
from measure import DATA, DRAGOMAN, median_run, run

import dragoman
from dragoman.consensus.candidates import UTILITIES, Candidates
from dragoman.consensus.decision import batches
from dragoman.consensus.rules import RULES, Hypotheses
from dragoman.consensus.selection import tokens_of
from dragoman.core.input import read_lines
from dragoman.core.output import write_lines
from dragoman.text.reading import corpus_from_lines

# The languages, the training text, and the folder of the dev and test text.
TASKS = {
    "hansard": ("fr", "en", ["hansard/Training"], "hansard/eval"),
    "multi30k-en-de": ("en", "de", ["multi30k/train.en", "multi30k/train.de"], "multi30k"),
    "multi30k-fr-en": ("fr", "en", ["multi30k/train.fr", "multi30k/train.en"], "multi30k"),
}


def files(task, part):
    *languages, _, folder = TASKS[task]
    return [DATA / folder / f"{part}.{language}" for language in languages]


def held_text(task):
    return [list(read_lines(path)) for path in files(task, "test")]


def model(task, folder):
    source, target, corpus, _ = TASKS[task]
    if not (folder / task).exists():
        corpus, dev = [DATA / path for path in corpus], files(task, "dev")
        dragoman.train(corpus, source, target, dev=dev, output=folder / task)
    return folder / task


def seconds(function, repeats=5):
    return min(timeit.repeat(function, number=1, repeat=repeats))


def rules(folder):
    """Test BLEU of each rule, with the p-value of its difference from Viterbi."""
    gains = Counter()
    for task in TASKS:
        translator, (sources, references) = dragoman.load(model(task, folder)), held_text(task)
        outputs = [translator.with_decision(rule).translate(sources) for rule in RULES]
        viterbi, *others = dragoman.compare(outputs, references)
        print(f"{task}: viterbi {viterbi.bleu:.2f}; scale {translator.decision.scale}")
        for rule, result in zip(list(RULES)[1:], others):
            gains[rule] += (gain := result.bleu - viterbi.bleu) / len(TASKS)
            print(f"  {rule}: {gain:+.2f} (p = {result.bleu_p_value:.2f})")
    print("Mean gains:", ", ".join(f"{rule} {gain:+.2f}" for rule, gain in gains.items()))


def ngrams(words, n):
    return Counter(tuple(words[start : start + n]) for start in range(len(words) - n + 1))


def confidence(folder):
    """The best translation's n-grams beside those of highest expected count, at equal recall."""
    for task in TASKS:
        translator, (sources, targets) = dragoman.load(model(task, folder)), held_text(task)
        weights, decision = translator.weights, translator.decision
        forests = list(translator.forests(sources))
        references = [
            translator.texts.target_words(t, translator.decoder.word_model) for t in targets
        ]
        best = [listed[0] for listed in decision.ranked(forests, weights)]
        expected = []
        for batch in batches(forests):
            evidence = Hypotheses.of(batch, weights, decision.confidence_scale, "bleu").evidence
            expected += [evidence.by_ngram(evidence.counts, n) for n in range(len(batch))]
        print(f"{task}:")
        for n in range(1, 5):
            truths = [ngrams(words, n) for words in references]
            found = [ngrams(rated.derivation.words, n) for rated in best]
            right = sum((counts & truth).total() for counts, truth in zip(found, truths))
            # An n-gram's k-th occurrence ranks by what is left of its count.
            ranked = sorted(
                (
                    (count - k, truth[ngram] > k)
                    for counts, truth in zip(expected, truths)
                    for ngram, count in counts.items()
                    if len(ngram) == n
                    for k in range(int(count) + 1)
                ),
                key=lambda claim: -claim[0],
            )
            needed = np.searchsorted(np.cumsum([holds for _, holds in ranked]), right) + 1
            print(
                f"  {n}-grams at recall {right / sum(map(Counter.total, truths)):.1%}: precision "
                f"{right / sum(map(Counter.total, found)):.1%} for the best translation, "
                f"{right / needed:.1%} by expected count"
            )
        values = np.concatenate([rated.confidences for rated in best])
        holds = np.array([w in ref for each, ref in zip(best, references) for w in each[0].words])
        quarters = np.array_split(holds[values.argsort()], 4)
        shares = ", ".join(f"{quarter.mean():.0%}" for quarter in quarters)
        print(f"  words in the reference, by quarter of rising confidence: {shares}")


def speed(folder):
    """The whole process on the Hansard test."""
    command = [*DRAGOMAN, "translate", model("hansard", folder), files("hansard", "test")[0]]
    for rule in RULES:
        print(f"{rule}: {median_run(*command, '--decision', rule)}")


def wmt(pair):
    """The paths of the systems' outputs, and the lines of reference A."""
    folder = DATA / f"wmt/wmt21.{pair}"
    return sorted(folder.glob("hyp.*")), list(read_lines(next(folder.glob("ref.A.*"))))


def samples(sentences, count):
    """Distinct candidates, each made of the start of one WMT output and the end of another."""
    random, lists = np.random.default_rng(0), []
    for outputs in zip(*(read_lines(path) for path in wmt("de-en")[0])):
        words = [output.split() for output in outputs]
        draws = zip(*random.integers(len(words), size=(2, 8 * count)), random.random(8 * count))
        mixed = dict.fromkeys(
            " ".join(words[a][: int(cut * len(words[a]))] + words[b][int(cut * len(words[b])) :])
            for a, b, cut in draws
        )
        if len(mixed) >= count:
            lists.append(list(mixed)[:count])
        if len(lists) == sentences:
            break
    return lists


def mbr(_folder):
    import fastchrf

    lists = samples(1, 1000)
    text, shares = tokens_of(corpus_from_lines(lists[0])), np.full(1000, 1e-3)
    prepare = partial(Candidates, text, np.array([0, 1000]), UTILITIES["bleu"])
    from_text = partial(dragoman.choose, lists, threads=1)
    for start, slow, fast in (
        ("tokens", lambda: prepare().pairwise(shares), lambda: prepare().consensus(shares)),
        ("strings", partial(from_text, pairwise=True), partial(from_text, pairwise=False)),
    ):
        slow, fast = seconds(slow, 3), seconds(fast, 20)
        print(
            f"BLEU, 1,000 candidates as {start}: pairwise {slow * 1e3:.1f} ms, "
            f"fast consensus {fast * 1e3:.2f} ms, {slow / fast:.0f} times"
        )
    for pairwise, sentences, count in (
        (True, 50, 32),
        (True, 1, 1024),
        (False, 200, 32),
        (False, 8, 1024),
    ):
        lists = samples(sentences, count)
        ours = partial(dragoman.choose, lists, utility="chrf", pairwise=pairwise)
        peer = fastchrf.pairwise_chrf if pairwise else fastchrf.aggregate_chrf
        scores = []
        theirs = seconds(lambda: scores.append(peer(lists, lists)), 1 if pairwise else 3)  # noqa: B023
        best = np.reshape(scores[0], (len(lists), count, -1)).mean(axis=2).argmax(axis=1)
        same = sum(each[index] == text for each, index, text in zip(lists, best, ours()))
        print(
            f"chrF, {'pairwise' if pairwise else 'aggregated'}, {len(lists)} lists of {count}: "
            f"{(mine := seconds(ours, 3)):.3f} s; fastchrf {theirs:.3f} s, "
            f"{theirs / mine:.1f} times; {same} choices the same"
        )


def combine(folder):
    """Without tuning on all lines; then tuned on the odd lines and scored on the even."""
    output, known = folder / "combined", folder / "odd-references"
    for pair in "de-en", "en-de":
        paths, references = wmt(pair)
        write_lines(known, ("" if n % 2 else line for n, line in enumerate(references)))
        for options, lines in (
            ([], slice(None)),
            (["--reference", known, "--no-splice"], slice(1, None, 2)),
            (["--reference", known], slice(1, None, 2)),
        ):
            took = run(*DRAGOMAN, "combine", *paths, *options, stdout=output)
            bleu = sacrebleu.BLEU(references=[references[lines]])
            ours, *systems = (
                bleu.corpus_score(list(read_lines(path))[lines], None).score
                for path in (output, *paths)
            )
            name = " ".join(["tuned" if options else "untuned", *options[2:]])
            print(f"{pair}, {name}: BLEU {ours:.2f}, best system {max(systems):.2f}; {took}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rules, confidence, speed, mbr, combine)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--models", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            parts[name](arguments.models or Path(scratch))
