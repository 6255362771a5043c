"""The bundled sample, as the files that the examples in the help and the manual name."""

from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.output import naming_failures, write_lines

SAMPLE = Path(__file__).parents[1] / "sample"
_DEV_EVERY = 5


def write_sample(folder: Path) -> list[str]:
    """Write the files, replacing none, and give their names."""
    from dragoman.memory.memory import Memory

    pairs, test = (
        [line.split("\t") for line in read_lines(SAMPLE / name)]
        for name in ("train.tsv", "test.tsv")
    )
    dev = pairs[::_DEV_EVERY]
    del pairs[::_DEV_EVERY]
    files = {
        f"{name}.{language}": lines
        for name, part in {"text": pairs, "dev": dev, "test": test}.items()
        for language, lines in zip(("fr", "en"), zip(*part))
    }
    files["lettre.md"] = tuple(read_lines(SAMPLE / "project/source/lettre.md"))
    names = [*files, "memory.tmx"]
    for path in map(folder.joinpath, names):
        if path.exists():
            raise DragomanError("the sample would replace this file; choose another folder", path)
    with naming_failures(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        write_lines(folder / name, lines)
    Memory("fr", "en", [(source, target) for source, target in pairs]).write(folder / "memory.tmx")
    return names
