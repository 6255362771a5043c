"""What `everything.py` runs: the jobs, and how to make each file that they name.

Text is distinct pairs of the Hansard's training part. A job runs in the folder of its size;
`../fixed` has other text, and the models that stay the same while the input grows.
"""

import shutil
from typing import NamedTuple

from measure import DATA

from dragoman import Project
from dragoman.core.output import write_lines
from dragoman.formats.bilingual.tmx_writing import write_tmx
from dragoman.formats.bilingual.units import Unit

FIXED = "fixed"
MODEL, LM, INDEX = "../fixed/model", "../fixed/text.lm", "../fixed/text.index"
LANGUAGES = "--source fr --target en"
FEW, SOME, MANY = 200, 2_000, 20_000
LEFT_OUT = {"rescore": "it needs a neural model, which takes hours to train"}


class Job(NamedTuple):
    name: str
    lines: int  # of the usual input; 0 if the job has none
    arguments: str  # OUT is a new path
    python: str = ""  # the same through the library, if it is there
    label: str = ""
    tiny: int = 30  # lines

    @property
    def command(self):
        return f"{self.name} {self.arguments}"


PRELUDE = f"""import dragoman as d
def L(path): return open(path, encoding="utf-8").read().splitlines()
def rows(path): return dict(line.split("\\t") for line in L(path))
def grades(): return {{line.split()[0]: {{line.split()[2]: 1}} for line in L("judged")}}
FR, EN, MODEL, LM, INDEX = "text.fr", "text.en", "{MODEL}", "{LM}", "{INDEX}"
"""
ALIGNMENTS = "from dragoman.align.alignments import Alignments as A\n"
TRAIN = f"text.fr text.en {LANGUAGES}"
DEV = ["../fixed/short.fr", "../fixed/short.en"]
JUDGED = "--queries queries --judgements judged"
BOTH_LMS = "d.LanguageModel.load(LM), d.LanguageModel.load('../fixed/other.lm')"

# fmt: off
JOBS = [
    Job("demo", 0, ""),
    Job("train", SOME, f"{TRAIN} --dev {' '.join(DEV)} -o OUT",
        f"d.train([FR, EN], 'fr', 'en', dev={DEV}, output=OUT)"),
    Job("translate", 1_000, f"{MODEL} text.fr", "d.load(MODEL).translate(L(FR))"),
    Job("translate", FEW, "../fixed/hiero text.fr", "d.load('../fixed/hiero').translate(L(FR))",
        ", hierarchical"),
    Job("edit", SOME, "work --port 0 --no-browser", "d.edit('work', port=0, browser=False)"),
    Job("serve", FEW, f"{MODEL} --port 0", "d.serve(MODEL, port=0)"),
    Job("learn", 60, f"{MODEL} text.fr text.en --lessons OUT",
        "d.load(MODEL, lessons=OUT).learn_all([FR, EN])"),
    Job("tune", 600, f"{MODEL} --dev text.fr text.en --rounds 1 -o OUT",
        "d.load(MODEL).tune([FR, EN], rounds=1).save(OUT)", tiny=200),
    Job("ensemble", 500, f"{MODEL} ../fixed/hiero --dev text.fr text.en --rounds 1 -o OUT",
        "d.train_ensemble([d.load(MODEL), d.load('../fixed/hiero')], [FR, EN], output=OUT, "
        "rounds=1)", tiny=200),
    Job("evaluate", 1_000, "one.en -r text.en", "d.evaluate(L('one.en'), L(EN))"),
    Job("combine", SOME, "text.en one.en two.en", "d.combine([L(EN), L('one.en'), L('two.en')])"),
    Job("align", 5_000, "text.fr text.en",
        "d.Aligner.train_and_align(*([s.split() for s in L(side)] for side in (FR, EN)))"),
    Job("search-errors", 150, f"{MODEL} text.fr", "d.load(MODEL).search_errors(L(FR))"),
    Job("tokenize", 8_000, "text.fr --language fr", "list(map(d.Tokenizer('fr').tokenize, L(FR)))"),
    Job("detokenize", MANY, "text.fr", "[d.Tokenizer.detokenize(s.split()) for s in L(FR)]"),
    Job("links symmetrize", MANY, "one.links two.links",
        f"{ALIGNMENTS}from dragoman.align.symmetrize import symmetrize\n"
        "symmetrize(A.read('one.links'), A.read('two.links'), 'grow-diag-final-and').write(OUT)"),
    Job("links score", MANY, "one.links --gold two.links",
        f"{ALIGNMENTS}from dragoman.metrics.aer import alignment_quality\n"
        "alignment_quality(A.read('one.links'), *A.read_gold('two.links'))"),
    Job("links show", MANY, "one.links text.fr text.en --line 2"),
    Job("lm train", MANY, "text.en -o OUT", "d.LanguageModel.train(L(EN)).save(OUT)"),
    Job("lm count", MANY, "text.en", "d.NgramCounts.from_text(L(EN)).save(OUT)"),
    Job("lm convert", MANY, "text.lm -o OUT.arpa",
        "d.LanguageModel.load('text.lm').save(OUT + '.arpa')"),
    Job("lm perplexity", MANY, f"{LM} text.en", "d.LanguageModel.load(LM).perplexity(L(EN))"),
    Job("lm score", MANY, f"{LM} text.en", "d.LanguageModel.load(LM).ln_probabilities(L(EN))"),
    Job("lm next", MANY, "text.lm The", "d.LanguageModel.load('text.lm').next_words('The')"),
    Job("lm sample", MANY, "text.lm --count 10", "d.LanguageModel.load('text.lm').sample(10)"),
    Job("lm compare", SOME, "text.en one.en", "d.compare_smoothers(L(EN), L('one.en'))"),
    Job("lm mix", SOME, f"{LM} ../fixed/other.lm --held-out text.en -o OUT",
        f"d.mix_models([{BOTH_LMS}], L(EN))"),
    Job("lm select", MANY, f"{LM} ../fixed/other.lm text.en --top 10",
        f"d.cross_entropy_differences({BOTH_LMS}, L(EN))"),
    Job("memory search", 10_000, "text.tmx --queries ../fixed/short.fr",
        "list(map(d.Memory.read('text.tmx').matches, L('../fixed/short.fr')))"),
    Job("memory concordance", 10_000, "ministre text.tmx",
        "d.Memory.read('text.tmx').concordance('ministre')"),
    Job("memory merge", 10_000, "text.tmx -o OUT.tmx", "d.Memory.read('text.tmx').write(OUT)"),
    Job("memory reverse", 10_000, "text.tmx -o OUT.tmx",
        "d.Memory.read('text.tmx').reversed().write(OUT)"),
    Job("project new", 0, f"OUT {LANGUAGES}", "d.Project.create(OUT, 'fr', 'en')"),
    Job("project status", SOME, "work", "d.Project('work').status()"),
    Job("project show", SOME, "work", "list(d.Project('work'))"),
    Job("project confirm", SOME, "work 2 Yes", "d.Project('work').confirm(2, 'Yes')"),
    Job("project check", SOME, "work", "d.Project('work').check()"),
    Job("project generate", SOME, "work", "d.Project('work').generate()"),
    Job("project train", 500, "memories", "d.Project('memories').train()"),
    Job("project pretranslate", 100, f"work --model {MODEL}",
        "d.Project('work').pretranslate(d.load(MODEL))"),
    Job("moses import", 1_000, "moses/moses.ini -o OUT",
        "d.import_moses('moses/moses.ini').save(OUT)"),
    Job("moses export", 1_000, "model -o OUT", "d.export_moses(d.load('model'), OUT)"),
    Job("moses extract", 1_000, "text.fr text.en one.links -o OUT",
        "d.extract_moses_tables(FR, EN, 'one.links', OUT)"),
    Job("course report", FEW, "course -o OUT",
        "from dragoman.course.report import write_report\nwrite_report('course', OUT)"),
    Job("course em", 0, ""),
    Job("langid detect", MANY, "text.fr", "d.LanguageIdentifier.load().detect_all(L(FR))"),
    Job("langid train", SOME, "labelled -o OUT", "d.LanguageIdentifier.train("
        "{code: L(f'labelled/{code}.txt') for code in ('fr', 'en')}).save(OUT)"),
    Job("langid evaluate", FEW, "labelled"),
    Job("langid languages", 0, "", "d.LanguageIdentifier.load().languages"),
    Job("search index", MANY, "text.tsv -o OUT", "d.Index.build(rows('text.tsv')).save(OUT)"),
    Job("search query", FEW, f"{INDEX} --queries queries",
        "d.Index.load(INDEX).run(rows('queries'))"),
    Job("search learn", 60, f"text.index {JUDGED} -o OUT",
        "d.Index.load('text.index').learn(rows('queries'), grades())"),
    Job("search evaluate", 60, f"text.index {JUDGED}"),
    Job("corpus align", SOME, "text.fr text.en", "d.align_sentences(L(FR), L(EN))"),
    Job("corpus mine", 500, "text.fr text.en", "d.mine_pairs(L(FR), L(EN))"),
    Job("corpus clean", SOME, TRAIN, "d.check_pairs(list(zip(L(FR), L(EN))), 'fr', 'en')"),
    Job("cache path", 0, ""),
    Job("cache clear", 0, ""),
]
# fmt: on

# A server is timed up to its first answer, on the loopback address that it prints.
_VISIT = """import http.client, json, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as server:
    try:
        host, token = server.stdout.readline().strip().removeprefix("http://").split("/#token=")
        headers = dict([("Authorization", "Bearer " + token), ("Content-Type", "application/json")])
        client = http.client.HTTPConnection(host)
        client.request("POST", "{}", json.dumps({}), headers)
        assert client.getresponse().status == 200
    finally:
        server.kill()
"""
VISIT = {
    "edit": _VISIT.format("/api/numbers", "{}"),
    "serve": _VISIT.format("/translate", "dict(q=list(open('text.fr')), source='fr')"),
}


def each(line):
    """A file with a line made from the number, English and French of each pair."""
    return lambda path, pairs: write_lines(path, (line(n, *pair) for n, pair in enumerate(pairs)))


english, french = each(lambda _, text, __: text), each(lambda _, __, text: text)


def without(step):
    """A translation that lacks every so many words."""
    return each(lambda _, text, __: " ".join(w for n, w in enumerate(text.split(), 1) if n % step))


def diagonal(shift):
    def line(_, target, source):
        rows, columns = len(source.split()), len(target.split())
        return " ".join(f"{i}-{min(i * columns // rows + shift, columns - 1)}" for i in range(rows))

    return each(line)


def memory(path, pairs):
    write_tmx(path, (Unit(*pair[::-1]) for pair in pairs), ("fr", "en"))


def project(path, pairs):
    """Every other segment is translated, as itself, so that it passes the checks."""
    Project.create(path, "fr", "en").close()
    write_lines(path / "source/text.txt", (f"{source}\n" for _, source in pairs))
    memory(path / "omegat/project_save.tmx", [(text, text) for _, text in pairs[::2]])


def project_with_memory(path, pairs):
    Project.create(path, "fr", "en").close()
    memory(path / "tm/text.tmx", pairs)


def labelled(path, pairs):
    path.mkdir()
    english(path / "en.txt", pairs), french(path / "fr.txt", pairs)


def course(path, pairs):
    for name, part in (("Training", pairs[10:]), ("Testing", pairs[:10])):
        (path / name).mkdir(parents=True)
        english(path / name / "text.e", part), french(path / name / "text.f", part)
    for file in DATA.glob("hansard/Testing/Task5.*"):
        shutil.copy(file, path / "Testing")


PROJECTS = {"work": project, "memories": project_with_memory}
# A function of a path and the pairs, or a command.
FILES = PROJECTS | {
    "text.en": english,
    "text.fr": french,
    "short.fr": lambda path, pairs: french(path, pairs[:300]),
    "short.en": lambda path, pairs: english(path, pairs[:300]),
    "one.en": without(5),
    "two.en": without(7),
    "one.links": diagonal(0),
    "two.links": diagonal(1),
    "text.tmx": memory,
    "text.tsv": each(lambda n, text, _: f"{n}\t{text}"),
    "queries": each(lambda n, text, _: f"{n}\t{' '.join(text.split()[:6])}"),
    "judged": each(lambda n, *_: f"{n} 0 {n} 1"),
    "labelled": labelled,
    "course": course,
    "model": f"train {TRAIN} --no-tune -o model",
    "hiero": f"train {TRAIN} --no-tune --model hiero -o hiero",
    "moses": "moses export model -o moses",
    "text.lm": "lm train text.en -o text.lm",
    "other.lm": "lm train one.en -o other.lm",
    "text.index": "search index text.tsv -o text.index",
}
