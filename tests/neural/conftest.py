import itertools
import random
from types import SimpleNamespace

import pytest

import dragoman

NOUNS = {"chat": "cat", "chien": "dog", "loup": "wolf", "cheval": "horse", "lapin": "rabbit"}
COLOURS = {"noir": "black", "blanc": "white", "rouge": "red", "gris": "grey"}
VERBS = {"voit": "sees", "suit": "follows", "aime": "likes"}


@pytest.fixture(scope="session")
def task():
    """Distinct pairs in which adjectives move, and names and numbers are copied."""
    draw = random.Random(0)

    def phrase():
        noun, colour = draw.choice(list(NOUNS)), draw.choice(list(COLOURS))
        name = "".join(draw.choices("bdfgklmnprstaeiou", k=6)).title()
        return draw.choice(
            [(f"le {noun} {colour}", f"the {COLOURS[colour]} {NOUNS[noun]}")] * 4
            + [(f"le {noun}", f"the {NOUNS[noun]}"), (f"monsieur {name}", f"mister {name}")]
        )

    pairs = {}
    while len(pairs) < 1000:
        (a, b), verb, (c, d) = phrase(), draw.choice(list(VERBS)), phrase()
        source, target = f"{a} {verb} {c}.", f"{b} {VERBS[verb]} {d}."
        pairs[source[0].upper() + source[1:]] = target[0].upper() + target[1:]
    listed = list(pairs.items())
    return SimpleNamespace(train=listed[200:], dev=listed[100:200], test=listed[:100])


@pytest.fixture(scope="session")
def train(task):
    """Train a tiny model by a clock that ticks once a step, and may be interrupted."""
    for name in ("torch", "sentencepiece", "safetensors"):
        pytest.importorskip(name, reason="needs the neural extra")
    from dragoman.neural import training

    recipe = dragoman.NeuralRecipe(32, 1, 150, dropout=0.05, learning_rate=0.02, batch_pieces=150)

    def run(steps, *, stop_at=None, corpus=task.train, **options):
        ticks = itertools.count()

        def clock():
            if (now := next(ticks)) == stop_at:
                raise KeyboardInterrupt
            return now

        options = {"model": recipe, "dev": task.dev, "threads": 1, **options}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(training, "time", SimpleNamespace(perf_counter=clock))
            return dragoman.train(corpus, "fr", "en", max_minutes=steps and steps / 60, **options)

    return run


@pytest.fixture(scope="session")
def neural_folder(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("neural") / "fr-en"
    train(400, output=folder)
    return folder


@pytest.fixture(scope="session")
def neural(neural_folder):
    return dragoman.load(neural_folder)
