"""Train the language identifier that comes with Dragoman.

    python scripts/train_langid.py DATA TESSDATA src/dragoman/langid/default.langid

DATA holds the folders `train` and `udhr`, each with a CODE.txt.gz for every language. TESSDATA
holds Tesseract's models for the languages in TESSERACT (Debian: tesseract-ocr-afr and so on).
It also needs Tesseract's programs on PATH, and `pip install wordfreq`.
The sources and their licences are in src/dragoman/langid/CREDITS.md.
"""

import subprocess
import sys
import tempfile
import unicodedata
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import wordfreq

from dragoman.core.progress import show_progress
from dragoman.langid.labelled import read_labelled
from dragoman.langid.training import Material, train

WORDFREQ = {code: code for code in wordfreq.available_languages("small")}
WORDFREQ |= {"tl": WORDFREQ.pop("fil"), **dict.fromkeys(["bs", "hr", "sr"], WORDFREQ.pop("sh"))}
TESSERACT = {
    "af": "afr",
    "az": "aze",
    "be": "bel",
    "bs": "bos",
    "cy": "cym",
    "eo": "epo",
    "et": "est",
    "eu": "eus",
    "ga": "gle",
    "hr": "hrv",
    "kk": "kaz",
    "la": "lat",
    "mi": "mri",
    "mn": "mon",
    "mr": "mar",
    "sq": "sqi",
    "sr": "srp",
    "sw": "swa",
    "yo": "yor",
}
LISTED_WORDS = 120_000
WORDFREQ_TOKENS = 2e6  # a frequency list counts as a text of this length
TESSERACT_COUNT = 0.3  # of each word in a list without frequencies

# The prior follows, very roughly, how much is written in each language.
WIDELY_WRITTEN = """ar bg ca cs da de el es fa fi fr he hi hr hu id it ja ko lt nb nl pl pt ro ru sk
    sl sr sv th tr uk vi zh"""
RARELY_WRITTEN = """ab as ast ba bas br ckb cnh cv dv fy gn hsb ia kab kmr lg mi rm rw sah sn st tn
    ts tt ug vot xh yo zu"""
PRIOR = {"en": 8} | dict.fromkeys(WIDELY_WRITTEN.split(), 2)
PRIOR |= dict.fromkeys(RARELY_WRITTEN.split(), 0.25)
# Their letters alone tell these from every other language.
OWN_SCRIPT = ["dv", "el", "gu", "he", "hy", "ka", "ko", "ml", "or", "pa", "ta", "te", "th"]
TO_CYRILLIC = str.maketrans("abvgdđežzijklǉmnǌoprstćufhcčǆš", "абвгдђежзијклљмнњопрстћуфхцчџш")


def script(word):
    return unicodedata.name(word[0], "").partition(" ")[0]


def wordfreq_counts(language):
    frequencies = wordfreq.get_frequency_dict(WORDFREQ[language])
    counts = {w: f * WORDFREQ_TOKENS for w, f in islice(frequencies.items(), LISTED_WORDS)}
    wordfreq.get_frequency_dict.cache_clear()
    wordfreq.get_frequency_list.cache_clear()
    if language == "sr":  # the list is in Latin letters
        return {
            word.replace("lj", "ǉ").replace("nj", "ǌ").replace("dž", "ǆ").translate(TO_CYRILLIC): n
            for word, n in counts.items()
        }
    return counts


def tesseract_words(model):
    with tempfile.TemporaryDirectory() as folder:
        for command in (
            ["combine_tessdata", "-u", model.resolve(), "part."],
            ["dawg2wordlist", "part.lstm-unicharset", "part.lstm-word-dawg", "words"],
        ):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        words = sorted(filter(str.strip, Path(folder, "words").read_text("utf-8").split()))
    words = [word for word in words if word == word.lower()]  # the rest are mostly names
    return words[:: len(words) // LISTED_WORDS + 1]


def word_counts(language, lines, tessdata):
    """From the word lists, leaving out words in scripts that the language's text does not use."""
    counts = Counter(wordfreq_counts(language) if language in WORDFREQ else {})
    if language in TESSERACT:
        words = tesseract_words(Path(tessdata, f"{TESSERACT[language]}.traineddata"))
        counts.update(dict.fromkeys(words, TESSERACT_COUNT))
    letters = Counter(script(each) for each in "".join(lines[:500]) if each.isalpha())
    scripts = {name for name, count in letters.items() if count > letters.total() / 50}
    return {word: count for word, count in counts.items() if script(word) in scripts}


def features(language):
    """Together these fill a little under 15 MB."""
    if language in OWN_SCRIPT:
        return 3_000
    if language in RARELY_WRITTEN.split():
        return 14_000
    return 51_000 if language in WORDFREQ or language in TESSERACT else 24_000


def materials(data, tessdata):
    """The declaration is held out where there is other text: it calibrates on a new subject."""
    sentences, udhr = read_labelled(Path(data, "train")), read_labelled(Path(data, "udhr"))
    found = {}
    for language in sorted({*sentences, *udhr}):
        lines = sentences.get(language) or udhr[language]
        material = Material.of(lines, features(language))
        if language in sentences and language in udhr:
            material = material._replace(lines=lines, held_out=udhr[language])
        found[language] = material._replace(word_counts=word_counts(language, lines, tessdata))
    return found


def prior(languages):
    weights = np.array([PRIOR.get(language, 1) for language in languages], np.float64)
    return weights / weights.sum()


if __name__ == "__main__":
    data, tessdata, output = sys.argv[1:]
    show_progress()
    model = train(materials(data, tessdata))
    model.save(output, prior(model.languages))
