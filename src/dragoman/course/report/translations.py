"""Task 5: BLEU of each sentence at each size of model, and what the two references do to it."""

from collections.abc import Iterator

import numpy as np

from dragoman.course.decoding import SMOOTHING, WEIGHTS
from dragoman.course.layout import Block, Heading, Plot, Table
from dragoman.course.report.material import ORDERS, SIZES, Material, Sentences, TestSet, figures

_NAMES = ("Task5.e", "Task5.google.e")


def translation_section(material: Material) -> Iterator[Block]:
    task, sizes = material.task, material.sizes
    outputs = [material.translate(material.decoder(material.model1(n)), task) for n in sizes]
    scores = np.stack([task.scores(output) for output in outputs], axis=1)  # sentence, size, n
    means = scores.mean(axis=0)
    yield (
        f"The {len(task.french)} sentences of Task5.f are decoded with Model 1, after "
        f"{material.iterations} iterations, and a {SMOOTHING.title()} bigram model of all the "
        f"English in Training, at weight {WEIGHTS['lm']:g}. BLEU is against both references, "
        "unsmoothed, from 0 to 1. The markers are not scored."
    )
    if sizes[-1] < SIZES[-1]:
        yield f"Training has only {sizes[-1]:,} pairs, so no model is larger than that."
    yield Table(["Pairs", *ORDERS], [[f"{n:,}", *figures(row)] for n, row in zip(sizes, means)])
    yield Plot("training pairs", "Mean BLEU", sizes, dict(zip(ORDERS, means.T.tolist())))
    if len(sizes) > 1:
        change = scores[:, -1, 1] - scores[:, 0, 1]
        yield (
            f"From {sizes[0]:,} to {sizes[-1]:,} pairs, the mean at n = 2 changes by "
            f"{change.mean():+.3f}. Sentences that rise: {(change > 0).sum()}; that fall: "
            f"{(change < 0).sum()}. Sentences that score zero at n = 3: "
            f"{(scores[:, 0, 2] == 0).sum()} at first, and {(scores[:, -1, 2] == 0).sum()} at last."
        )
    yield Heading(f"All {scores.size} scores")
    header = ["Sentence", *(f"{size:,} n={n + 1}" for size in sizes for n in range(len(ORDERS)))]
    rows = [[str(number), *figures(row.ravel())] for number, row in enumerate(scores, 1)]
    yield Table(header, [*rows, ["Mean", *figures(means.ravel())]])
    yield Heading("The two references")
    yield from _references(task, outputs[-1], sizes[-1])
    yield Heading("The translations")
    names = ["French", *(f"{size:,} pairs" for size in sizes), *_NAMES]
    rows = [
        [str(number) * (name == names[0]), name, " ".join(words)]
        for number, (french, references, *ours) in enumerate(
            zip(task.french, task.references, *outputs), 1
        )
        for name, words in zip(names, [french, *ours, *references])
    ]
    yield Table(["", "From", "Sentence"], rows, labels=3)


def _references(task: TestSet, output: Sentences, size: int) -> Iterator[Block]:
    first, second = zip(*task.references)
    alone = [TestSet(task.french, [[words] for words in each]) for each in (first, second)]
    gaps = [
        np.mean([abs(len(words) - len(french)) for words, french in zip(each, task.french)])
        for each in (first, second)
    ]
    lengths = [np.mean(list(map(len, each))) for each in (task.french, first, second)]
    yield (
        f"The references are the same for {sum(a == b for a, b in task.references)} of the "
        f"{len(first)} sentences. The French has {lengths[0]:.1f} tokens a sentence. {_NAMES[0]} "
        f"has {lengths[1]:.1f}, and differs from the French by {gaps[0]:.1f} on average; "
        f"{_NAMES[1]} has {lengths[2]:.1f}, and differs by {gaps[1]:.1f}."
    )
    single, both = [test.scores(output) for test in alone], task.scores(output)
    ours = f"Model 1, {size:,} pairs"
    rows = [
        (_NAMES[1], _NAMES[0], alone[0].scores(second)),
        (_NAMES[0], _NAMES[1], alone[1].scores(first)),
        *((ours, name, scores) for name, scores in zip(_NAMES, single)),
        (ours, "both", both),
    ]
    yield Table(
        ["Candidate", "Reference", *ORDERS],
        [[candidate, name, *figures(scores.mean(axis=0))] for candidate, name, scores in rows],
        labels=2,
    )
    change = (both - single[0])[:, 1]
    closer = _NAMES[int(single[1][:, 1].mean() > single[0][:, 1].mean())]
    yield (
        f"At n = 2, the decoder's output is closer to {closer}. Adding the second reference "
        f"changes the mean by {change.mean():+.3f}. Sentences that rise: {(change > 0).sum()}; "
        f"that fall: {(change < 0).sum()}."
    )
