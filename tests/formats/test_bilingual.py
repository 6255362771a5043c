import gzip
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from dragoman import DragomanError
from dragoman.formats.bilingual.files import open_bilingual
from dragoman.formats.bilingual.po import open_po
from dragoman.formats.bilingual.tmx import open_tmx
from dragoman.formats.bilingual.tmx_writing import TMX_END, Level, tmx_start, unit_xml
from dragoman.formats.bilingual.units import Unit
from dragoman.formats.bilingual.xliff import open_xliff
from dragoman.formats.parallel import parallel_text
from dragoman.formats.safe_xml import stream_xml

XLIFF_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>A <g id="7">b</g><x id="8"/></source>
  <target><x id="8"/><g id="7">B</g><![CDATA[ &nbsp;]]></target><note>n</note></trans-unit>
<trans-unit id="2"><source>Draft</source>
  <target state="needs-review-translation">E</target></trans-unit>
<trans-unit id="3"><source>One. Two.</source>
  <seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></seg-source>
  <target><mrk mtype="seg" mid="1">Eins.</mrk> <mrk mtype="seg" mid="2"/></target></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"
trgLang="de"><file id="f"><unit id="1">
<segment><source><pc id="1">One</pc>.</source><target><pc id="1">Eins</pc>.</target></segment>
<ignorable><source> </source></ignorable>
<segment state="final"><source>Two<ph id="2"/></source><target>Zwei<ph id="2"/></target></segment>
</unit></file></xliff>"""
PO = r"""msgid ""
msgstr "Language: de\n"
"Content-Type: text/plain; charset=ISO-8859-1\n"

#, fuzzy
#~| msgid "older"
#~ msgid "old"
#~ msgstr "alt"

msgctxt "menu"
msgid "Open"
msgstr "Öff"
"nen \"x\"\n"

#, fuzzy
msgid "Guess"
msgstr "Raten"

msgid "file"
msgid_plural "files"
msgstr[0] "Datei"
msgstr[1] "Dateien"
"""


def tmx(*units, head=""):
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        + "</tu>"
        for unit in units
    )
    return f'{head}<tmx version="1.4"><header srclang="*all*"/><body>{body}</body></tmx>'


def pairs(opened):
    return [unit[:2] for unit in opened.units]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("size", [47, 1 << 20])
def test_tmx_survives_encodings_and_what_xml_forbids(encoding, size):
    head = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    text = tmx({"EN": "a\x0bb\x01&#x1F;&nbsp;&odd;<![CDATA[&nbsp;>]]>", "de": "Tür"}, head=head)
    data = text.encode(encoding)
    opened = open_tmx([data[n : n + size] for n in range(0, len(data), size)], "x.tmx")
    assert opened.languages == ("EN", "de")
    assert pairs(opened) == [("a b\u00a0&odd;&nbsp;>", "Tür")]


def test_no_entity_is_ever_expanded(tmp_path):
    (tmp_path / "private.txt").write_text("PRIVATE")
    (tmp_path / "own.dtd").write_text('<!ENTITY c "PRIVATE"><!ATTLIST tu changeid CDATA "PRIVATE">')
    head = f"""<!DOCTYPE tmx SYSTEM "{tmp_path.as_uri()}/own.dtd" [<!ENTITY b "many">
        <!ENTITY a SYSTEM "{tmp_path.as_uri()}/private.txt">]>"""
    data = tmx({"en": "&a;&b;&c;", "de": "x"}, head=head).encode()
    assert list(open_tmx([data], "x.tmx").units) == [Unit("&a;&b;&c;", "x")]


def test_languages_prefer_the_region_and_need_the_script():
    data = tmx(
        {"en-GB": "lift", "en": "neutral", "zh-Hant": "門", "fr-CA": "ca", "fr": "fr"},
        {"en_us": "elevator", "zh-Hans": "门"},
    ).encode()
    assert pairs(open_tmx([data], "x", ("en-US", "zh-Hans"))) == [("elevator", "门")]
    assert pairs(open_tmx([data], "x", ("fr-FR", "en-GB"))) == [("fr", "lift")]
    every = open_tmx([data], "x", ("en-US", "fr-CA"), every_variant=True)
    assert pairs(every) == [("neutral", "ca"), ("neutral", "fr")]
    with pytest.raises(DragomanError, match="choose the languages from en, en-GB"):
        pairs(open_tmx([data], "x", ("en", "sv")))


def test_another_tools_tags_become_shortcuts():
    bold = '<bpt i="{0}" x="5">{{\\b </bpt>{1}<ept i="{0}">}}</ept>'
    picture = '<ph x="9" type="image"><sub>alt</sub></ph>'
    unit = {"en": bold.format(1, "<hi>a</hi>") + picture, "de": picture + bold.format(2, "b")}
    assert pairs(open_tmx([tmx(unit).encode()], "x")) == [("<b0>a</b0><i1/>", "<i1/><b0>b</b0>")]


TEXTS = st.lists(st.sampled_from([*'a &<>"\r\n\té', "<b0>", "</b0>", "<x1/>", "]]>"])).map("".join)


@given(TEXTS, TEXTS, TEXTS, st.sampled_from([Level.OMEGAT, Level.LEVEL2]))
def test_written_tmx_reads_back(source, target, note, level):
    unit = Unit(source, target, note, (("x-" + note, source),), (("changeid", target),))
    data = (tmx_start(("en", "de"), level) + unit_xml(unit, ("en", "de"), level) + TMX_END).encode()
    assert list(open_tmx([data], "x").units) == [unit]
    for seg in etree.fromstring(data).iter("seg"):
        assert seg.xpath("bpt/@i") == seg.xpath("ept/@i")


def test_xliff_gives_its_finished_segments_in_either_direction():
    assert list(open_xliff([XLIFF_1.encode()], "x", ("", "")).units) == [
        Unit("A <g0>b</g0><x1/>", "<x1/><g0>B</g0> &nbsp;", "n"),
        Unit("One.", "Eins."),
    ]
    assert pairs(open_xliff([XLIFF_2.encode()], "x", ("de-AT", "en"))) == [
        ("<g0>Eins</g0>.", "<g0>One</g0>."),
        ("Zwei<x0/>", "Two<x0/>"),
    ]
    with pytest.raises(DragomanError, match="is in en and de"):
        pairs(open_xliff([XLIFF_2.encode()], "x", ("en", "fr")))


@pytest.mark.parametrize(
    "data", [PO.encode("latin-1"), PO.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_po_gives_its_finished_entries(data):
    expected = [("Open", 'Öffnen "x"\n'), ("file", "Datei"), ("files", "Dateien")]
    assert pairs(open_po([data], "x", ("en", ""))) == expected
    assert pairs(open_po([data], "x", ("de", "en"))) == [pair[::-1] for pair in expected]


def test_a_po_files_escaped_bytes_are_in_its_charset():
    entry = rb'msgid "door"' + b"\n" + rb'msgstr "T\303\xbcr\\101\101"'
    assert pairs(open_po([entry], "x", ("en", "de"))) == [("door", "Tür\\101A")]
    latin = PO.encode("latin-1").replace(b"Datei", rb"T\374r")
    assert pairs(open_po([latin], "x", ("en", "de")))[1] == ("file", "Tür")


def test_a_variants_note_is_kept_in_a_unit_without_attributes():
    data = tmx({"en": "door", "de": "Tür"}).replace("<seg>Tür", "<note>n</note><seg>Tür")
    assert list(open_tmx([data.encode()], "x").units) == [Unit("door", "Tür", "n")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tmx", "<tmx>\n<body>\n<tu></body>", "a.tmx, line 3: not well-formed"),
        ("a.tmx", "", "a.tmx.*not well-formed"),
        ("a.tmx", "<html/>", "not a TMX file"),
        ("a.xlf", "<html/>", "not an XLIFF file"),
        ("a.po", 'msgid "a"\nmsgstr "b', "a.po, line 2: expected"),
        ("a.po", 'msgid "a"\nmsgstr "\\374"', "a.po, line 2: the escaped bytes are not utf-8"),
        ("a.tmx.zip", "no zip", "cannot unzip"),
    ],
)
def test_bad_files_are_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(DragomanError, match=message):
        pairs(open_bilingual(tmp_path / name))


@given(st.data())
def test_damage_gives_only_clear_errors(data):
    samples = [(open_tmx, tmx({"en": '<ph x="1">a</ph>', "de": "b"})), (open_po, PO)]
    reader, text = data.draw(
        st.sampled_from([*samples, (open_xliff, XLIFF_1), (open_xliff, XLIFF_2)])
    )
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 30))
    damaged = text[:start].encode() + data.draw(st.binary(max_size=3)) + text[end:].encode()
    with suppress(DragomanError):
        assert all(isinstance(unit, Unit) for unit in reader([damaged], "x", ("", "")).units)


def test_tmx_is_read_without_keeping_earlier_units():
    unit = b'<tu><tuv lang="en"><seg>a</seg></tuv><tuv lang="de"><seg>b</seg></tuv></tu>'
    chunks = [b"<tmx><body>", *[unit * 1000] * 30, b"</body></tmx>"]

    sizes = [
        len(tu.getparent()) for n, tu in enumerate(stream_xml(chunks, ["tu"], "x")) if n % 99 == 0
    ]
    assert len(sizes) > 300
    assert max(sizes) < 2000


def test_training_reads_every_kind(tmp_path):
    (tmp_path / "a.tmx.gz").write_bytes(gzip.compress(tmx({"de": "Tür", "en": "door"}).encode()))
    with zipfile.ZipFile(tmp_path / "b.tmx.zip", "w") as archive:
        archive.writestr("b.tmx", tmx({"en": "cat", "de": "Katze"}))
    (tmp_path / "c.xlf").write_text(XLIFF_2)
    (tmp_path / "d.po").write_bytes(PO.encode("latin-1"))
    for corpus in (tmp_path, sorted(tmp_path.iterdir())):
        text = parallel_text(corpus, ("en", "de"))
        assert text.sources == ["door", "cat", "One.", "Two", "Open", "file", "files"]
        assert text.place(3).endswith("c.xlf, unit 2")


def test_every_sample_memory_is_read(data):
    samples = data / "omegat/samples"
    paths = [
        path for kind in ("tmx", "tmx-compliance-kit") for path in (samples / kind).glob("*.tmx*")
    ]
    counts = {path.name: len(pairs(open_bilingual(path))) for path in paths}
    assert [name for name in counts if not counts[name]] == ["empty.tmx"]
    assert counts["test-match-stat-en-ca.tmx"] == 259
    belarusian = dict(pairs(open_bilingual(samples / "po/file-POFilter-be.po")))
    assert any("ў" in target for target in belarusian.values())
