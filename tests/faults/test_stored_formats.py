"""Whatever a version of Dragoman has saved, every later version opens."""

import json
import re
from pathlib import Path

import pytest
from saved_examples import ANSWERS, KINDS, SAVED, answers, examples

import dragoman

REMADE_AT_NEED = {"memory cache", "neural training state", "training stage"}


@pytest.mark.parametrize("folder", examples(), ids=lambda folder: folder.name)
def test_an_example_still_gives_its_answers(folder):
    assert answers(folder) == json.loads((folder / ANSWERS).read_bytes())


def test_every_format_has_an_example_of_its_current_version():
    sources = Path(dragoman.__file__).parent.rglob("*.py")
    source = "".join(path.read_text(encoding="utf-8") for path in sources)
    declared = set(re.findall(r'\bFormat\("([^"]+)", (\d+)\)', source))
    assert len(declared) == len(re.findall(r"\bFormat\(", source))
    saved = b"".join(path.read_bytes() for path in SAVED.rglob("*") if path.is_file())
    found = re.findall(r'"kind":\s*"([^"]+)",\s*"version":\s*(\d+)', saved.decode("latin-1"))
    missing = {kind for kind, _ in declared - set(found)} - REMADE_AT_NEED
    assert not missing, "add an example, as tests/saved_examples.py says"
    assert {folder.name.partition("-")[0] for folder in examples()} == set(KINDS)
