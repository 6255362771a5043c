"""Segmentation rules in SRX 2.0, and in the `segmentation.conf` of OmegaT before 6.1."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.safe_xml import Element, escape, local_name, quoted, read_xml

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_CLASSES = "org.omegat.core.segmentation"
_CONF_VERSION = "0.2.13"


class Rule(NamedTuple):
    """Patterns are in Java's dialect."""

    breaks: bool
    before: str
    after: str


class RuleSet(NamedTuple):
    name: str
    languages: str  # a pattern for their codes
    rules: Sequence[Rule]


class Srx(NamedTuple):
    sets: Sequence[RuleSet]
    cascade: bool = True  # whether every matching set applies, or only the first


def read_srx(path: StrPath) -> Srx:
    root = read_xml(path)
    if local_name(root) == "java":
        return Srx([_conf_set(bean) for bean in _beans(root, "MapRule")])
    if local_name(root) != "srx":
        raise DragomanError("not an SRX file: it has no <srx> element; replace or remove it", path)
    rules = {
        group.get("languagerulename", ""): [
            Rule(
                rule.get("break") != "no",
                rule.findtext("{*}beforebreak", ""),
                rule.findtext("{*}afterbreak", ""),
            )
            for rule in group.iter("{*}rule")
        ]
        for group in root.iter("{*}languagerule")
    }
    sets = [
        RuleSet(name, mapping.get("languagepattern", ""), rules.get(name, []))
        for mapping in root.iter("{*}languagemap")
        for name in [mapping.get("languagerulename", "")]
    ]
    return Srx(sets, all(header.get("cascade") != "no" for header in root.iter("{*}header")))


def srx_lines(sets: Sequence[RuleSet]) -> Iterator[str]:
    yield _DECLARATION
    yield '<srx xmlns="http://www.lisa.org/srx20" version="2.0">'
    yield '  <header segmentsubflows="yes" cascade="yes"/>\n  <body>\n    <languagerules>'
    for name, _, rules in sets:
        yield f"      <languagerule languagerulename={quoted(name)}>"
        for breaks, before, after in rules:
            yield f'        <rule break="{"yes" if breaks else "no"}">'
            yield f"          <beforebreak>{escape(before)}</beforebreak>"
            yield f"          <afterbreak>{escape(after)}</afterbreak>\n        </rule>"
        yield "      </languagerule>"
    yield "    </languagerules>\n    <maprules>"
    for name, pattern, _ in sets:
        attributes = f"languagepattern={quoted(pattern)} languagerulename={quoted(name)}"
        yield f"      <languagemap {attributes}/>"
    yield "    </maprules>\n  </body>\n</srx>"


def conf_lines(sets: Sequence[RuleSet]) -> Iterator[str]:
    """Java's XML encoding of OmegaT's objects.

    OmegaT adds its own rules to these, ahead of the first set whose pattern is `.*`. So no pattern
    is spelt that way, and a last rule leaves nothing for its rules to decide.
    """

    def field(name: str, value: str, kind: str = "string") -> str:
        return f'<void property="{name}"><{kind}>{escape(value)}</{kind}></void>'

    yield _DECLARATION
    yield f'<java version="1.8" class="java.beans.XMLDecoder"><object class="{_CLASSES}.SRX">'
    yield '<void property="mappingRules">'
    for name, pattern, rules in [*sets, RuleSet("Nowhere else", ".*", [Rule(False, ".", ".")])]:
        yield f'<void method="add"><object class="{_CLASSES}.MapRule">'
        yield field("language", name) + field("pattern", f"({pattern})")
        yield '<void property="rules"><object class="java.util.ArrayList">'
        for breaks, before, after in rules:
            yield f'<void method="add"><object class="{_CLASSES}.Rule">'
            yield field("breakRule", str(breaks).lower(), "boolean")
            yield field("beforebreak", before) + field("afterbreak", after) + "</object></void>"
        yield "</object></void></object></void>"
    yield f"</void>{field('version', _CONF_VERSION)}</object></java>"


def _conf_set(bean: Element) -> RuleSet:
    rules = [
        Rule(
            _field(rule, "breakRule") == "true",
            _field(rule, "beforebreak"),
            _field(rule, "afterbreak"),
        )
        for rule in _beans(bean, "Rule")
    ]
    return RuleSet(_field(bean, "language"), _field(bean, "pattern"), rules)


def _beans(parent: Element, name: str) -> list[Element]:
    return parent.findall(f".//object[@class='{_CLASSES}.{name}']")


def _field(bean: Element, name: str) -> str:
    return bean.findtext(f"void[@property='{name}']/*", "")
