"""`dragoman demo`."""

import logging
import shutil
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.edit import Browser, Port
from dragoman.cli.edit import edit as edit_project
from dragoman.cli.sample_files import SAMPLE, write_sample
from dragoman.core.errors import DragomanError
from dragoman.core.output import write_lines

if TYPE_CHECKING:
    from dragoman.translator.explanation import Translation

_SENTENCES_SHOWN = 6

log = logging.getLogger(__name__)


def demo(
    edit: Annotated[
        bool, typer.Option("--edit", help="Open a sample project in the editor instead.")
    ] = False,
    files: Annotated[
        Path | None,
        typer.Option(help="Write the sample here instead, to try commands on.", metavar="FOLDER"),
    ] = None,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Train on a small bundled sample, and translate with the result."""
    if edit and files:
        raise DragomanError("choose one of --edit and --files")
    if files:
        log.info("Written to %s: %s", files, " ".join(write_sample(files)))
    elif edit:
        _edit_sample(port, browser)
    else:
        _translate_sample()


def _edit_sample(port: int | None, browser: bool) -> None:
    from dragoman.project.project import Project

    with TemporaryDirectory(prefix="dragoman-") as scratch:
        folder = Path(scratch, "Sample")
        for file in SAMPLE.glob("project/*/*"):  # `copytree` would keep read-only modes
            copy = folder / file.parent.name / file.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        with Project.create(folder, "fr", "en") as project:
            project.add_memory("everyday.tsv", (SAMPLE / "train.tsv").read_bytes())
            project.train(tune=False)
        log.warning("This sample project is deleted when you stop the editor")
        edit_project(folder, port=port, browser=browser)


def _translate_sample() -> None:
    from dragoman.align.drawing import draw_text
    from dragoman.formats.parallel import parallel_text
    from dragoman.metrics.evaluation import evaluate
    from dragoman.translator.training import train

    translator = train(SAMPLE / "train.tsv", "fr", "en", tune=False)
    test = parallel_text(SAMPLE / "test.tsv", translator.texts.languages)
    translations = translator.translate(test.sources)
    lines = ["", "Trained on a model-written French-English sample. Sentences it has not seen:", ""]
    for source, translation in list(zip(test.sources, translations))[:_SENTENCES_SHOWN]:
        lines += [f"  {source}", f"  -> {translation}", ""]
    explained = [translator.explain(source) for source in test.sources]
    shown = max(explained, key=_how_instructive)
    scores = evaluate(translations, [test.targets])
    lines += [
        "How the words of one translation align:",
        "",
        draw_text(shown.source_tokens, shown.target_tokens, shown.links),
        "",
        f"On all {len(translations)} sentences: BLEU {scores.bleu:.1f}, chrF {scores.chrf:.1f}",
        "",
        "Next, with your own line-aligned files, or those from `dragoman demo --files .`:",
        "  dragoman train text.fr text.en --source fr --target en --output fr-en",
        "  dragoman translate fr-en test.fr",
        "Or try the translator's editor:",
        "  dragoman demo --edit",
    ]
    write_lines("-", lines)


def _how_instructive(found: "Translation") -> tuple[bool, float]:
    """Best is a translation that changes the order of words, and links most of them."""
    reorders = any(after[1] < before[1] for before, after in pairwise(found.links))
    return reorders, len({source for source, _ in found.links}) / len(found.source_tokens)
