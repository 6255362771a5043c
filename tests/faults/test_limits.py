import re
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/limits.md"
ROW = re.compile(r"\| ([\d,]+)( [MG]B)? \|.*`([\w.]+)\.(\w+)` \|$", re.MULTILINE)
UNITS = {"": 1, " MB": 1 << 20, " GB": 1 << 30}


def test_the_page_gives_each_constant_once_with_its_value():
    page = PAGE.read_text(encoding="utf-8")
    rows = ROW.findall(page)
    assert len({row[2:] for row in rows}) == len(re.findall(r"\| `[\w.]+` \|\n", page)) > 30
    for number, unit, module, name in rows:
        value = getattr(import_module(f"dragoman.{module}"), name)
        assert int(number.replace(",", "")) * UNITS[unit] == value, name
