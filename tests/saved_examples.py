"""Small examples of everything that Dragoman saves, kept in `saved/` for later versions to open.

`saved/NAME-N/` holds the Nth example of a kind, and the answers that it gave when it was written.
After raising the version of a format, keep the earlier examples and add new ones:

    python tests/saved_examples.py NAME...

A new format needs a class here. All the text is from the packaged sample.
"""

import json
import pickle
import sys
import tempfile
from pathlib import Path

import pytest

import dragoman
from dragoman import course
from dragoman.search.phrase_weights import PhraseWeights

SAVED = Path(__file__).parent / "saved"
ANSWERS = "answers.json"

_SAMPLE = (Path(dragoman.__file__).parent / "sample/train.tsv").read_text(encoding="utf-8")
_SHORT = [line for line in _SAMPLE.splitlines() if len(line) < 52 and "-" not in line]
PAIRS = [tuple(line.split("\t")) for line in _SHORT[:8]]
FRENCH, ENGLISH = map(list, zip(*PAIRS))
LESSON = "Le chat dort.", "The cat is asleep."

KINDS = {}


class Example:
    """`write` fills a folder, and `ask` opens what is there and returns JSON-like answers."""

    def __init_subclass__(cls):
        KINDS[cls.__name__.lower()] = cls()


def _trained(kind, pairs=PAIRS):
    return dragoman.train(pairs, "fr", "en", model=kind, tune=False)


class Phrase(Example):
    def write(self, folder):
        _trained(type(self).__name__.lower()).save(folder / "model")

    def ask(self, folder):
        return dragoman.load(folder / "model").translate(FRENCH[:3])


class Word(Phrase):
    pass


class Hiero(Phrase):
    pass


class Ensemble(Phrase):
    def write(self, folder):
        members = [_trained(kind, PAIRS[:3]) for kind in ("phrase", "hiero")]
        dragoman.train_ensemble(members, None, output=folder / "model")


class Neural(Example):
    """Too small to translate, but its answers follow from its weights."""

    def write(self, folder):
        recipe = dragoman.NeuralRecipe(width=8, layers=1, pieces=20)
        dragoman.train(PAIRS, "fr", "en", model=recipe, output=folder / "model", max_minutes=0.05)

    def ask(self, folder):
        pytest.importorskip("torch")
        found = dragoman.load(folder / "model").explain(FRENCH[0])
        return found.text, round(found.score, 1)


class Lessons(Example):
    def write(self, folder):
        translator = _trained("phrase", PAIRS[:1])
        translator.save(folder / "model")
        translator.unlearn(translator.learn(*PAIRS[1]).id)
        translator.learn(*LESSON)

    def ask(self, folder):
        translator = dragoman.load(folder / "model")
        return translator.lessons, translator.translate(LESSON[0])


class Moses(Example):
    def write(self, folder):
        translator = dragoman.train(PAIRS[:3], "fr", "en", tune=False, tokenized=True)
        dragoman.export_moses(translator, folder / "moses")

    def ask(self, folder):
        return dragoman.import_moses(folder / "moses/moses.ini", "fr", "en").translate(FRENCH[:3])


class Aligner(Example):
    sides = [line.split() for line in FRENCH], [line.split() for line in ENGLISH]

    def write(self, folder):
        dragoman.Aligner.train(*self.sides).save(folder / "aligner")

    def ask(self, folder):
        aligned = dragoman.Aligner.load(folder / "aligner").align(*self.sides)
        return b"".join(aligned.format()).decode().splitlines()


class LM(Example):
    names = "model.lm", "model.arpa"

    def write(self, folder):
        for name in self.names:
            dragoman.LanguageModel.train(ENGLISH, 3).save(folder / name)

    def ask(self, folder):
        models = [dragoman.LanguageModel.load(folder / name) for name in self.names]
        return [[round(m.ln_probability(s), 2) for s in (ENGLISH[0], LESSON[1])] for m in models]


class Langid(Example):
    def write(self, folder):
        texts = {"fr": FRENCH, "en": ENGLISH}
        dragoman.LanguageIdentifier.train(texts, features=200).save(folder / "model")

    def ask(self, folder):
        identifier = dragoman.LanguageIdentifier.load(folder / "model")
        return [identifier.detect(text).language for text in PAIRS[0]]


class Search(Example):
    def write(self, folder):
        index = dragoman.Index.build({f"d{n}": text for n, text in enumerate(ENGLISH)})
        index.save(folder / "index")
        queries = {"q": " ".join(ENGLISH[:4])}
        index.learn(queries, {"q": {"d1": 1}}).save(folder / "weights.json")

    def ask(self, folder):
        weights = PhraseWeights.load(folder / "weights.json")
        hits = dragoman.Index.load(folder / "index").search(" ".join(ENGLISH[:2]), weights=weights)
        return [(hit.id, round(hit.score, 2)) for hit in hits]


class Voting(Example):
    systems = ENGLISH, FRENCH, FRENCH  # only learning can overrule the majority

    def write(self, folder):
        dragoman.learn_voting(self.systems, ENGLISH).save(folder / "weights")

    def ask(self, folder):
        return dragoman.combine(self.systems, voting=dragoman.Voting.load(folder / "weights"))


class Memory(Example):
    def write(self, folder):
        memory = dragoman.Memory("fr", "en")
        for pair in [*PAIRS[:3], ("Le <b0>chat</b0> dort.", "The <b0>cat</b0> is asleep.")]:
            memory.add(*pair)
        memory.write(folder / "memory.tmx")

    def ask(self, folder):
        memory = dragoman.Memory.read(folder / "memory.tmx")
        return [(entry.source, entry.target) for entry in memory]


class Project(Example):
    def write(self, folder):
        with dragoman.Project.create(folder / "project", "fr", "en", author="model") as project:
            project.add_source("text.txt", "\n\n".join([*FRENCH[:3], FRENCH[0]]).encode())
            project.add_memory("old.tsv", "\t".join(PAIRS[2]).encode())
            project.add_term("chat", "cat", "a pet")
            project.confirm(1, ENGLISH[0])
            project.confirm(4, "Only here.", only_here=True)
            project.confirm(2, "Undone.")
            project.undo()
            project.set_note(1, "A note.")
            project.save_drafts({2: ENGLISH[1]})
            project.edit_entry(project.matches(3)[0].entry.id, "Mended.")
        for backup in folder.rglob("*.bak"):
            backup.unlink()

    def ask(self, folder):
        project = dragoman.Project(folder / "project", read_only=True)
        return {
            "segments": [(s.source, s.translation, s.draft, s.note) for s in project],
            "history": [revision.number for revision in project.history],
            "memory": sorted(entry.target for entry in project.memory),
            "terms": [found.term for found in project.glossary.find(LESSON[0])],
        }


class Course(Example):
    def write(self, folder):
        with tempfile.TemporaryDirectory() as texts:
            for ending, lines in (("e", ENGLISH), ("f", FRENCH)):
                Path(texts, f"a.{ending}").write_text("\n".join(lines), encoding="utf-8")
            course.lm_train(texts, "e", folder / "LM")
            course.align_ibm1(texts, len(PAIRS), 5, folder / "AM")

    def ask(self, folder):
        lm, am = (pickle.loads((folder / f"{name}.pickle").read_bytes()) for name in ("LM", "AM"))
        return round(course.lm_prob(course.preprocess(ENGLISH[0], "e"), lm), 2), sorted(am)


def examples():
    """The folder of each example."""
    return sorted(path.parent for path in SAVED.glob(f"*/{ANSWERS}"))


def answers(folder):
    return json.loads(json.dumps(KINDS[folder.name.partition("-")[0]].ask(folder)))


def add(kind):
    folder = SAVED / f"{kind}-{len(list(SAVED.glob(f'{kind}-*'))) + 1}"
    example = KINDS[kind]
    folder.mkdir()
    example.write(folder)
    text = json.dumps(answers(folder), ensure_ascii=False)
    (folder / ANSWERS).write_text(f"{text}\n", encoding="utf-8")
    print(f"{folder.name}: {text}")


if __name__ == "__main__":
    for name in sys.argv[1:] or sys.exit(f"Name one or more of: {' '.join(KINDS)}"):
        add(name)
