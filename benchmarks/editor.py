"""The editor in Chromium: 20,000 segments, half of them translated, with the Hansard as a memory.

    python benchmarks/editor.py MODEL [--keep FOLDER] [--segments 50]

MODEL translates French to English, and was trained on the Hansard. Times are taken in the page,
from a key to the change that it causes. Each segment's reference translation is typed in part and
confirmed, so lessons pile up as in real work. Run it twice if the kernels are not compiled yet.
The project has been opened before, so its memory is cached; `project.py` times a first opening.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from measure import DRAGOMAN, run
from memory import hansard_pairs
from project import make

from dragoman import Project

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Served, chromium

WORDS_TYPED = 4
# Starts a clock at the next key or input, and stops it for each selector when that changes anew.
WATCH = """(selectors) => {
  let started;
  const times = {};
  for (const old of document.querySelectorAll("#matches > *, #suggestion .word"))
    old.dataset.old = "";
  for (const kind of ["keydown", "beforeinput"])
    addEventListener(kind, () => (started ??= performance.now()), {capture: true, once: true});
  window.timed = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      for (const [name, selector] of Object.entries(selectors))
        if (started && document.querySelector(selector))
          times[name] ??= performance.now() - started;
      if (Object.keys(times).length < Object.keys(selectors).length) return;
      observer.disconnect();
      resolve(times);
    });
    observer.observe(document.body, {subtree: true, childList: true, attributes: true});
  });
}"""
BESIDE = {
    "matches": "#matches > :not([data-old])",
    "suggestion": "#suggestion .word:not([data-old])",
}


def work(page, references, count):
    times = defaultdict(list)

    def timed(selectors, action, argument, after=""):
        page.evaluate(WATCH, selectors)
        action(argument)
        for name, milliseconds in page.evaluate("timed").items():
            times[name + after].append(milliseconds)
        page.wait_for_timeout(100)  # no typist is faster

    for _ in range(count):
        timed(BESIDE, page.keyboard.press, "Control+u", " after moving")
        row = page.locator(".row[aria-current]")
        source = row.locator(".source").text_content()
        words = references.get(source, source).split()
        for word in words[:WORDS_TYPED]:
            expected = page.locator("#field").get_attribute("data-ghost").startswith(f"{word} ")
            name = "completion, as expected" if expected else "completion, after a surprise"
            timed({name: "#field:not([data-completing])"}, page.keyboard.insert_text, f"{word} ")
        page.keyboard.insert_text(" ".join(words[WORDS_TYPED:]))
        page.wait_for_selector("#field:not([data-completing])")
        saved = {"saved": f"#{row.get_attribute('id')}[data-status=translated]"}
        timed(BESIDE | saved, page.keyboard.press, "Enter", " after confirming")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--keep", type=Path, help="make the project here, or copy the one there")
    parser.add_argument("--segments", type=int, default=50, help="how many to translate")
    options = parser.parse_args()
    run(*DRAGOMAN, "translate", options.model)  # stops here if the model does not load
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        original = options.keep or Path(scratch, "original")
        if not (original / "omegat.project").exists():
            make(original, from_french=True)
        with Project(original) as project:  # the first opening writes the cache of the memory
            project.memory.prepare()
        folder = shutil.copytree(original, Path(scratch, "project"))
        references = {french: english for english, french in hansard_pairs("Testing")}
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(90_000)
        started = time.perf_counter()
        server = Served("edit", folder, "--model", options.model)
        try:
            print(f"from the command to its address: {time.perf_counter() - started:.2f} s")
            page.goto(server.address)
            for name, selector in (
                ("a page to type in", "#field:focus"),
                ("the first suggestion", BESIDE["suggestion"]),
                ("the first matches", "#matches .card"),
            ):
                page.wait_for_selector(selector)
                print(f"  to {name}: {time.perf_counter() - started:.2f} s")
            for name, times in sorted(work(page, references, options.segments).items()):
                middle, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
                print(f"{name}: {middle:.0f} ms, 95th percentile {slow:.0f} ms ({len(times)})")
        finally:
            server.kill()


if __name__ == "__main__":
    main()
