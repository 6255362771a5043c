"""`dragoman project`: a translator's project, in a folder that OmegaT can open too."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.memory import as_line, match_lines
from dragoman.cli.options import Json, Threads
from dragoman.core.errors import DragomanError

if TYPE_CHECKING:
    from dragoman.project.project import Project

app = typer.Typer(no_args_is_help=True, help="Translate documents in an OmegaT project.")

Folder = Annotated[Path, typer.Argument(help="The project's folder.", metavar="PROJECT")]

log = logging.getLogger(__name__)


@app.command()
def new(
    folder: Folder,
    source: Annotated[str, typer.Option(help="Source language, such as en-US.", metavar="CODE")],
    target: Annotated[str, typer.Option(help="Target language, such as de-DE.", metavar="CODE")],
) -> None:
    """Make a project."""
    from dragoman.project.settings import create_project

    create_project(folder, (source, target))
    log.info("Put documents in %s and memories in %s", folder / "source", folder / "tm")


@app.command()
def status(folder: Folder, as_json: Json = False) -> None:
    """Count segments and words, by file and by match band."""
    statistics = _open(folder, read_only=True).status()
    if as_json:
        print(as_line(asdict(statistics)))
        return
    width = max(map(len, [*statistics.files, *statistics.bands]))
    print(f"{'File':<{width}}{'Segments':>10}{'Words':>10}{'Translated':>12}{'Drafted':>9}")
    for name, file in statistics.files.items():
        done, drafted = (count.segments for count in (file.translated, file.drafts))
        print(
            f"{name:<{width}}{file.total.segments:>10,}{file.total.words:>10,}{done:>12,}{drafted:>9,}"
        )
    print(f"\n{'Band':<{width}}{'Segments':>10}{'Words':>10}")
    for band, count in statistics.bands.items():
        print(f"{band:<{width}}{count.segments:>10,}{count.words:>10,}")


@app.command()
def show(
    folder: Folder,
    numbers: Annotated[
        list[int] | None,
        typer.Argument(help="Segments to show with their matches and terms.", metavar="NUMBER..."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the segments, or show some in full."""
    project = _open(folder, read_only=True)
    for segment in map(project.segment, numbers) if numbers else project:
        matches = project.matches(segment.number) if numbers else []
        terms = [found.term for found in project.terms(segment.number)] if numbers else []
        if as_json:
            fields = asdict(segment) | {"status": segment.status}
            fields["optional_tags"] = sorted(segment.optional_tags)
            extra = {"matches": [match.as_dict() for match in matches], "terms": terms}
            print(as_line(fields | extra if numbers else fields))
            continue
        cells = (str(segment.number), segment.file, segment.status, segment.source, segment.target)
        print("\t".join(" ".join(cell.split()) for cell in cells))
        for line in match_lines(matches):
            print(line)
        for term in terms:
            print(f"  {'term':<13}{term.source} = {term.target}  {term.comment}".rstrip())


@app.command()
def confirm(
    folder: Folder,
    number: Annotated[int, typer.Argument(help="The segment, as `show` numbers it.")],
    translation: Annotated[
        str | None, typer.Argument(help="Its translation. [default: its draft]")
    ] = None,
    only_here: Annotated[
        bool, typer.Option("--only-here", help="Leave its repetitions as they are.")
    ] = False,
) -> None:
    """Save the translation of one segment."""
    with _open(folder) as project:
        translation = project.segment(number).draft if translation is None else translation
        if translation is None:
            raise DragomanError(f"segment {number} has no draft; give its translation")
        project.confirm(number, translation, only_here=only_here or None)
        for problem in project.check(number):
            log.warning("%s: %s", problem.kind, problem.message)


@app.command()
def train(folder: Folder, threads: Threads = None) -> None:
    """Train a model on the project's translations and memories, and keep it in the project."""
    _open(folder, read_only=True).train(threads=threads)


@app.command()
def pretranslate(
    folder: Folder,
    model: Annotated[
        Path | None, typer.Option(help="To draft with. [default: the project's]", metavar="MODEL")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Replace earlier drafts, unless they were typed.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Draft the untranslated segments, from exact matches and by machine."""
    with _open(folder) as project:
        translator = None
        if model or project.model_folder.exists():
            from dragoman.translator.translator import load

            translator = load(model or project.model_folder)
        else:
            log.warning(
                "No model, so only exact matches; give --model, or run: dragoman project train"
            )
        made = project.pretranslate(translator, again=again, threads=threads)
        log.info("Drafts: %d from the memory, %d by machine", made["memory"], made["machine"])


@app.command()
def check(folder: Folder, as_json: Json = False) -> None:
    """Find tag, number, glossary and consistency mistakes; exit with 1 if there are any."""
    problems = _open(folder, read_only=True).check()
    if as_json:
        print(as_line([problem._asdict() for problem in problems]))
    for problem in () if as_json else problems:
        print(f"{problem.file}, segment {problem.segment}: {problem.kind}: {problem.message}")
    log.info("Problems: %d", len(problems))
    raise typer.Exit(bool(problems))


@app.command()
def generate(
    folder: Folder,
    drafts: Annotated[bool, typer.Option("--drafts", help="Use unconfirmed drafts too.")] = False,
) -> None:
    """Write the translated documents and the TMX exports."""
    from dragoman.project.checks import count_wrong_tags

    with _open(folder) as project:
        paths = project.generate(drafts=drafts)
        if not project.files:
            log.warning("There are no documents; put some in %s", project.settings.sources)
        log.info("Files written to %s: %d", project.settings.targets, len(paths))
        if copied := [file.name for file in project.files if file.document is None]:
            log.info(
                "Copied as they are, being of no known format: %d, such as %s",
                len(copied),
                copied[0],
            )
        segments = list(project)
    left = [s for s in segments if s.translation is None and not (drafts and s.draft is not None)]
    if left:
        hint = "; --drafts would use their drafts" * any(s.draft is not None for s in left)
        log.warning("Segments left untranslated: %d of %d%s", len(left), len(segments), hint)
    if broken := count_wrong_tags(segments):
        log.warning("Segments with wrong tags: %d; see: dragoman project check", broken)


def _open(folder: Path, read_only: bool = False) -> "Project":
    from dragoman.project.project import Project

    return Project(folder, read_only=read_only)
