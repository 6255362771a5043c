"""Running every section, and writing the files."""

from dataclasses import replace
from pathlib import Path

from dragoman.core.output import naming_failures, write_lines
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.threads import thread_count
from dragoman.course.folders import export
from dragoman.course.layout import Section, as_page, as_text
from dragoman.course.report.errors import error_section
from dragoman.course.report.material import read_material
from dragoman.course.report.models import model_section
from dragoman.course.report.perplexities import perplexity_section
from dragoman.course.report.searches import search_section
from dragoman.course.report.translations import translation_section
from dragoman.course.word_tables import textbook
from dragoman.translator.neural.training import check_minutes

_SECTIONS = {
    "Perplexity": perplexity_section,
    "Translation and BLEU": translation_section,
    "Models": model_section,
    "Search and weights": search_section,
    "Errors": error_section,
}


def write_report(
    folder: StrPath,
    output: StrPath,
    *,
    iterations: int = 10,
    neural_minutes: float | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Path:
    """Write Task3.txt, Task5.txt, am.pickle and report.html into `output`; return the page's path.

    `folder` holds `Training` and `Testing`, with Task5.f, Task5.e and Task5.google.e in the latter.
    `neural_minutes` adds a neural model to the comparison, trained for at most that long.
    """
    textbook("model1", iterations)  # refuses a bad number before the text is read
    if neural_minutes is not None:
        check_minutes(neural_minutes)
    with stage("Reading"):
        material = read_material(folder, iterations, encoding, thread_count(threads))
    material = replace(material, neural_minutes=neural_minutes)
    output = Path(output)
    with naming_failures(output):
        output.mkdir(parents=True, exist_ok=True)
    sections = []
    for title, blocks in _SECTIONS.items():
        with stage(title):
            sections.append(Section(title, list(blocks(material))))
    with stage("Writing"):
        write_lines(output / "report.html", [as_page("The Hansard assignment", sections)])
        write_lines(output / "Task3.txt", [as_text(sections[:1])])
        write_lines(output / "Task5.txt", [as_text(sections[1:])])
        export(material.model1(material.sizes[0]), output / "am")
    return output / "report.html"
