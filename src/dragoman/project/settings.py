"""`omegat.project`, which is read but never rewritten, and the folders that it names."""

import re
from dataclasses import dataclass
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.output import write_lines
from dragoman.formats.bilingual.tmx_writing import Level
from dragoman.formats.bilingual.units import Languages
from dragoman.formats.safe_xml import parse_xml, read_xml
from dragoman.formats.srx import conf_lines, srx_lines
from dragoman.project.sentence_rules import rule_sets

SETTINGS_FILE = "omegat.project"

_DEFAULT = "__DEFAULT__"
_NAME_BYTES = 255
_LANGUAGE_CODE = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*")
_EXCLUDED_FOLDERS = (".svn", "CVS", ".cvs", ".git", ".hg", ".repositories")
_EXCLUDED = [
    *(f"**/{folder}/**" for folder in _EXCLUDED_FOLDERS),
    *(f"**/{name}" for name in ("desktop.ini", "Thumbs.db", ".DS_Store", "~$*")),
]
_MASK_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Settings:
    folder: Path
    languages: Languages
    sources: Path
    targets: Path
    memories: Path
    glossaries: Path
    glossary_file: Path  # the writable one
    exports: Path
    export_levels: tuple[Level, ...]
    excluded: re.Pattern[str]  # matches the whole of a source's path, after a slash
    by_sentence: bool
    default_translations: bool
    remove_tags: bool

    @classmethod
    def parse(cls, data: bytes, folder: Path) -> "Settings":
        path = folder / SETTINGS_FILE
        project = parse_xml(data, path).find("project")
        if project is None or project.get("version") != "1.0":
            raise DragomanError("not an OmegaT project of version 1.0; check the file", path)

        def text(name: str) -> str:
            return project.findtext(name, "").strip()

        def place(name: str, default: str, within: Path = folder) -> Path:
            return within / (
                default if text(name) in ("", _DEFAULT) else text(name).replace("\\", "/")
            )

        if not (text("source_lang") and text("target_lang")):
            raise DragomanError("it lacks a language; add <source_lang> and <target_lang>", path)
        masks = project.find("source_dir_excludes")
        levels = project.findtext("export_tm_levels", " ".join(Level))
        return cls(
            folder,
            (text("source_lang"), text("target_lang")),
            place("source_dir", "source"),
            place("target_dir", "target"),
            place("tm_dir", "tm"),
            place("glossary_dir", "glossary"),
            place("glossary_file", "glossary.txt", place("glossary_dir", "glossary")),
            place("export_tm_dir", "."),
            tuple(level for level in Level if level in levels.lower()),
            _any_mask(
                _EXCLUDED if masks is None else [mask.text or "" for mask in masks.iter("mask")]
            ),
            text("sentence_seg") != "false",
            text("support_default_translations") != "false",
            text("remove_tags") == "true",
        )

    @property
    def internal(self) -> Path:
        return self.folder / "omegat"

    @property
    def rules(self) -> Path | None:
        """The project's own segmentation rules."""
        paths = (self.internal / f"segmentation.{ending}" for ending in ("srx", "conf"))
        return next(filter(Path.exists, paths), None)

    @property
    def text_breaks(self) -> str:
        """What ends a paragraph of plain text, by the project's own filter options."""
        path = self.internal / "filters.xml"
        option = read_xml(path).find(".//{*}option[@name='segmentOn']") if path.exists() else None
        return "EMPTYLINES" if option is None else option.get("value", "")


def files_under(folder: Path) -> dict[str, Path]:
    """By their relative paths, in alphabetical order."""
    paths = {
        path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()
    }
    return dict(sorted(paths.items(), key=lambda item: (item[0].casefold(), item[0])))


def path_inside(folder: Path, name: str) -> Path:
    """Refuse a name that would lead elsewhere, or that no file can have."""
    path = folder / name
    is_unusable = "\0" in name or any(len(part.encode()) > _NAME_BYTES for part in path.parts)
    if is_unusable or folder.resolve() not in path.resolve().parents:
        raise DragomanError(f"{name!r} is not a name inside {folder.name}/; choose another")
    return path


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DragomanError(f"cannot make the folder: {error.strerror}; check it", path) from None


def create_project(folder: Path, languages: Languages) -> None:
    """Files already in the folder stay. The settings come last: they make it a project."""
    for code in languages:
        if not _LANGUAGE_CODE.fullmatch(code):
            raise DragomanError(f"{code!r} is not a language code; give one such as de or en-US")
    if (folder / SETTINGS_FILE).exists():
        raise DragomanError("there is a project here already; choose another folder", folder)
    for name in ("source", "target", "tm/auto", "glossary", "dictionary", "omegat"):
        make_folder(folder / name)
    if not list((folder / "omegat").glob("segmentation.*")):
        write_lines(folder / "omegat/segmentation.srx", srx_lines(rule_sets(*languages)))
        write_lines(folder / "omegat/segmentation.conf", conf_lines(rule_sets(*languages)))
    places = ("target_dir", "tm_dir", "glossary_dir", "glossary_file", "dictionary_dir")
    fields = {
        "source_dir": _DEFAULT,
        "source_dir_excludes": "".join(f"<mask>{mask}</mask>" for mask in _EXCLUDED),
        **dict.fromkeys(places, _DEFAULT),
        "source_lang": languages[0].replace("_", "-"),
        "target_lang": languages[1].replace("_", "-"),
        "sentence_seg": "true",
        "support_default_translations": "true",
        "remove_tags": "false",
    }
    lines = [f"    <{name}>{value}</{name}>" for name, value in fields.items()]
    start = '<?xml version="1.0" encoding="UTF-8"?>\n<omegat>\n  <project version="1.0">'
    write_lines(folder / SETTINGS_FILE, [start, *lines, "  </project>\n</omegat>"])


def _any_mask(masks: list[str]) -> re.Pattern[str]:
    patterns = ["(?!)"]
    for mask in filter(None, (mask.strip().replace("\\", "/") for mask in masks)):
        mask = (mask if mask[0] == "/" else f"/**/{mask.removeprefix('**/')}") + "**" * (
            mask[-1] == "/"
        )
        parts = re.split(r"(\*\*/|\*\*|\*|\?)", mask)
        patterns.append("".join(_MASK_PARTS.get(part) or re.escape(part) for part in parts))
    return re.compile("|".join(patterns))
