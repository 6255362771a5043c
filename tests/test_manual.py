"""The manual keeps in step with the names, the options and its own pages."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import dragoman

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A row of the reference: the name, its parameters if it gives them, and the rest.
ROWS = re.findall(
    r"^\| `([\w.]+)(?:\((.*?)\))?` \|(.*)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE
)


def test_the_reference_lists_every_public_name():
    assert {name.partition(".")[0] for name, _, _ in ROWS} == set(dragoman.__all__)


def test_the_reference_gives_real_methods_and_parameters():
    for name, listed, _ in ROWS:
        thing = dragoman
        for part in name.split("."):
            thing = getattr(thing, part)
        if not listed:
            continue
        real = [each for each in inspect.signature(thing).parameters if each != "self"]
        given = [each.strip(" *") for each in listed.split(",")]
        if given[-1] == "...":
            given.pop()
            real = real[: len(given)]
        assert given == real, name


def test_type_checkers_see_the_public_names():
    nodes = ast.walk(ast.parse(inspect.getsource(dragoman)))
    assert {n.asname for n in nodes if isinstance(n, ast.alias) and n.asname} == {*dragoman.__all__}


def test_every_option_and_argument_has_help(commands):
    bare = [(name, p.name) for name, each in commands.items() for p in each.params if not p.help]
    assert not bare


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8"))
    assert set(linked) == {page.name for page in PAGES[1:]}
