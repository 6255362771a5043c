"""`moses.ini`, as far as it describes a phrase-based model over plain words."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.output import write_lines
from dragoman.core.paths import StrPath


@dataclass
class Feature:
    """One line of `[feature]`, with its line of `[weight]`."""

    kind: str
    name: str
    settings: dict[str, str]
    weights: list[float]
    line: int | None = None


@dataclass
class MosesIni:
    features: list[Feature]
    distortion_limit: int  # -1 for none

    @classmethod
    def read(cls, path: StrPath) -> "MosesIni":
        sections = _read_sections(path)
        if "feature" not in sections:
            raise DragomanError("no [feature] section; give a moses.ini of Moses 2 or later", path)
        features: dict[str, Feature] = {}
        unnamed = Counter[str]()
        for line, text in sections["feature"]:
            kind, *words = text.split()
            settings = {key: value for key, _, value in (word.partition("=") for word in words)}
            if (name := settings.pop("name", None)) is None:
                name = f"{kind}{unnamed[kind]}"
                unnamed[kind] += 1
            if name in features:
                raise DragomanError(f"a second feature is called {name}; rename it", path, line)
            features[name] = Feature(kind, name, settings, [], line)
        for line, text in sections.get("weight", []):
            name, _, values = map(str.strip, text.partition("="))
            if name not in features:
                raise DragomanError(
                    f"weights for {name!r}, which is not a feature; remove them", path, line
                )
            features[name].weights = [_number(value, path, line) for value in values.split()]
        line, limit = (sections.get("distortion-limit") or [(0, "-1")])[0]
        return cls(list(features.values()), int(_number(limit, path, line)))

    def write(self, path: StrPath) -> None:
        lines = ["[input-factors]", "0", "", "[mapping]", "0 T 0", ""]
        lines += ["[distortion-limit]", str(self.distortion_limit), "", "[feature]"]
        for feature in self.features:
            settings = {"name": feature.name, **feature.settings}
            lines.append(" ".join([feature.kind, *map("=".join, settings.items())]))
        lines += ["", "[weight]"]
        lines += [
            " ".join([f"{feature.name}=", *(f"{weight:.8g}" for weight in feature.weights)])
            for feature in self.features
        ]
        write_lines(path, lines)


def file_of(feature: Feature, ini: StrPath) -> Path:
    """A relative path starts at the folder of moses.ini, and `.gz` may be left off."""
    path = Path(ini).parent / feature.settings.get("path", "")
    for candidate in (path, Path(f"{path}.gz")):
        if candidate.is_file():
            return candidate
    raise DragomanError(f"{feature.name} has no file {path}; mend its path", ini, feature.line)


def _read_sections(path: StrPath) -> dict[str, list[tuple[int, str]]]:
    sections: dict[str, list[tuple[int, str]]] = {}
    current: list[tuple[int, str]] = []
    for line, raw in enumerate(read_lines(path), 1):
        text = raw.partition("#")[0].strip()
        if text.startswith("[") and text.endswith("]"):
            current = sections.setdefault(text[1:-1].strip().lower(), [])
        elif text:
            current.append((line, text))
    return sections


def _number(text: str, path: StrPath, line: int) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise DragomanError(f"{text!r} is not a number; mend it", path, line)
