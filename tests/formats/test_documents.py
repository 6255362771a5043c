import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt
from projects import docx, word_xml

from dragoman import DragomanError
from dragoman.formats.documents.document import Translated
from dragoman.formats.documents.files import read_document
from dragoman.formats.glossary import Term, append_term, read_glossary

HTML = """<!DOCTYPE html><html lang=en><head><meta charset="windows-1252"><title>Café</title>
<script>if (a < b) say("<p>no</p>")</script></head><body>
<p><i>Press <a href="x.html" title='Go &amp; see'>the
   <b>red</b> key</a><br>1 &lt; 2 <code translate="no">ls <b>-l</b></code>.</i></p>
<pre>a
  b</pre><div translate=no><div>Keep</div> this</div></body></html>"""
MARKDOWN = """---
title: Kept
---

# A *big* title #

> Press **Save** or [go
> home](http://a.b/é "Tip"), then `ls *`.

- [ ] snake_case \\* star
- ![A cat](cat.png)

```
code stays
```

| One | a \\| b |
|---|---|
| <https://a.b> | **Bold** |

<div>Raw <b>html</b></div>
"""
RUN = "<w:r>{}<w:t>{}</w:t></w:r>"
BOLD = "<w:rPr><w:b/></w:rPr>"
DOCX = docx(
    f"""<w:p>{RUN.format("", "Cli")}<w:proofErr w:type="spellStart"/>{RUN.format("", "ck ")}"""
    f"""<w:hyperlink>{RUN.format(BOLD, "here")}</w:hyperlink><w:ins>{RUN.format("", " &amp; go")}"""
    f"""</w:ins><w:del><w:r><w:delText>gone</w:delText></w:r></w:del></w:p>"""
    f"""<w:p><w:r><w:txbxContent><w:p>{RUN.format("", "Box")}</w:p></w:txbxContent></w:r></w:p>""",
    header1=f"<w:p>{RUN.format('', 'Head')}</w:p>",
)
SRT = (
    "1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>Two</i>\r\nlines\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:04,000\r\nEnd"
)
PO = """msgid ""
msgstr "Plural-Forms: nplurals=3; plural=0;\\n"

#, fuzzy, c-format
#| msgid "Old"
msgid "Line\\n"
msgstr "Alt\\n"

msgctxt "menu"
msgid "file"
msgid_plural "files"
msgstr[0] ""

#~ msgid "x"
#~ msgstr "y"
"""
XLIFF = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file><body>
<trans-unit id="1">
<source>A <g id="7">b <g id="9">c</g></g><ph id="8">&lt;br></ph></source></trans-unit>
<trans-unit id="2" translate="no"><source>Fixed</source></trans-unit>
<trans-unit id="3"><source>One. Two.</source>
<seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></seg-source>
</trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="1"><segment><source>Hi <ph id="1"/></source></segment></unit>
</file></xliff>"""
SAMPLES = {
    "a.txt": b"  One\r\nline.\r\n\r\n\r\nTwo \r\n",
    "a.html": HTML.encode("cp1252"),
    "a.md": MARKDOWN.encode(),
    "a.docx": DOCX,
    "a.srt": SRT.encode("utf-16"),
    "a.po": PO.encode(),
    "a.xlf": XLIFF.encode(),
    "b.xlf": XLIFF_2.encode(),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")

    def read(name, data=None):
        (folder / name).write_bytes(SAMPLES[name] if data is None else data)
        return read_document(folder / name)

    return read


def texts(document):
    return [paragraph.text for paragraph in document.paragraphs if not paragraph.hidden]


def render(document, translations, finished=True):
    found = (translations.get(paragraph.text) for paragraph in document.paragraphs)
    return document.render([text and Translated(text, finished) for text in found], "de")


@pytest.mark.parametrize("name", SAMPLES)
def test_nothing_translated_gives_the_same_bytes(read, name):
    assert render(read(name), {}) == SAMPLES[name]


def test_every_sample_survives_being_translated_into_itself(read, data):
    kinds = ("docx", "html", "po", "srt", "xliff")
    paths = [path for kind in kinds for path in (data / "omegat/samples" / kind).iterdir()]
    assert len(paths) > 25
    for path in paths:
        document = read_document(path)
        assert render(document, {}) == path.read_bytes(), path
        again = read(path.name, render(document, {text: text for text in texts(document)}))
        assert texts(again) == texts(document), path


def test_text_keeps_its_spaces_and_line_ends(read):
    document = read("a.txt")
    assert texts(document) == ["One\nline.", "Two"]
    assert render(document, {"One\nline.": "A\nb", "Two": "C"}) == b"  A\r\nb\r\n\r\n\r\nC \r\n"
    with pytest.raises(DragomanError, match=r"a\.txt, line 2: not valid utf-8"):
        read("a.txt", b"ok\ncaf\xe9")


def test_srt_keeps_its_cues(read):
    document = read("a.srt")
    assert document.paragraphs[1][:2] == ("End", "00:00:03,000 --> 00:00:04,000")
    assert render(document, {"End": "A\n\nB"}).decode("utf-16") == SRT.replace("End", "A\r\nB")


def test_html_keeps_its_markup_and_escapes_text(read):
    document = read("a.html")
    sentence = "Press <a0>the <b1>red</b1> key</a0><br2>1 < 2"
    assert texts(document) == ["Café", "Go & see", sentence + " <c3/>.", "a\n  b"]
    new = {"Go & see": '"Los"', sentence + " <c3/>.": "<c3/><a0><b1>Rot</b1></a0> <script> 猫<br2>"}
    assert (
        '<p><i><code translate="no">ls <b>-l</b></code><a href="x.html" title="&quot;Los&quot;">'
        "<b>Rot</b></a> &lt;script&gt; &#29483;<br></i></p>"
    ) in render(document, new).decode("cp1252")


def test_markdown_keeps_its_structure(read):
    document = read("a.md")
    assert texts(document) == [
        "A <i0>big</i0> title",
        "Press <b0>Save</b0> or <a1>go home</a1>, then <c2/>.",
        "[ ] snake_case * star",
        "A cat",
        "One",
        "a | b",
        "Bold",
        "Raw <b0>html</b0>",
    ]
    to_html = MarkdownIt().enable("table").render
    same = render(document, {text: text for text in texts(document)}).decode()
    assert to_html(same).split() == to_html(MARKDOWN).split()
    new = render(document, {"One": "*a* | <b>", "[ ] snake_case * star": "3. Mai"}).decode()
    assert "<th>*a* | &lt;b&gt;</th>" in to_html(new)
    assert "<li>3. Mai</li>" in to_html(new)


def test_docx_finds_text_wherever_word_puts_it(read):
    document = read("a.docx")
    sentence = "Cli<t0/>ck <t1/>here<t2/> & go"
    assert texts(document) == [sentence, "Box", "Head"]
    assert document.paragraphs[0].optional_tags == {"<t0/>"}
    data = render(document, {sentence: "Nun <t1/>hier<t2/> <klicken>", "Head": "Kopf"})
    root = etree.fromstring(word_xml(data).encode())
    assert root.findtext(".//{*}hyperlink//{*}t") == "hier"
    assert "".join(root.itertext()) == "Nun hier <klicken>goneBox"
    assert "Kopf" in word_xml(data, "header1")


def test_po_gets_translations_and_flags(read):
    document = read("a.po")
    assert [(each.text, each.path) for each in document.paragraphs] == [
        ("Line", ""),
        ("file", "menu"),
        ("files", "menu[1]"),
        ("files", "menu[2]"),
    ]
    assert document.paragraphs[0].translation == ("Alt", False)
    confirmed = render(document, {"Line": '"Zeile"'}).decode()
    assert '\n\n#, c-format\nmsgid "Line\\n"\nmsgstr "\\"Zeile\\"\\n"\n\nmsgctxt' in confirmed
    drafted = render(document, {"files": "n"}, finished=False).decode()
    assert '\n\n#, fuzzy\nmsgctxt "menu"' in drafted
    assert drafted.endswith(
        'msgstr[0] ""\nmsgstr[1] "n"\nmsgstr[2] "n"\n\n#~ msgid "x"\n#~ msgstr "y"\n'
    )


def test_xliff_gets_targets_and_states(read):
    document = read("a.xlf")
    first = "A <g0>b <g1>c</g1></g0><b2/>"
    assert texts(document) == [first, "One.", "Two."]
    new = {first: "<b2/>& <g0><g1>C</g1></g0>", "One.": "Eins.", "Two.": "Zwei."}
    data = render(document, new)
    assert (
        b'<target state="translated"><ph id="8">&lt;br&gt;</ph>&amp; <g id="7"><g id="9">C</g></g>'
    ) in data
    assert [each.translation.text for each in read("a.xlf", data).paragraphs] == list(new.values())
    data = render(read("b.xlf"), {"Hi <x0/>": "<x0/> hallo"}, finished=False)
    assert b'trgLang="de"' in data
    assert read("b.xlf", data).paragraphs[0].translation == ("<x0/> hallo", False)


def test_sdlxliff_has_locks_and_states_of_its_own(read):
    details = '<seg-defs xmlns="urn:sdl"><seg id="1" locked="true"/><seg id="2"/></seg-defs>'
    document = read(
        "a.sdlxliff", XLIFF.replace("</seg-source>", f"</seg-source>{details}").encode()
    )
    assert texts(document)[1:] == ["Two."]
    data = render(document, {"Two.": "Zwei."}, finished=False)
    assert b'<seg id="2" conf="Draft"/>' in data
    assert read("a.sdlxliff", data).paragraphs[1].translation == ("Zwei.", False)


@given(st.sampled_from(["a.docx", "a.xlf"]), st.data())
def test_any_use_of_tags_gives_sound_xml_with_all_the_markup(read, name, data):
    document = read(name)
    source = texts(document)[0]
    parts = data.draw(st.lists(st.sampled_from([*re.findall("<.*?>", source), "é", "<", "<q9>"])))
    written = render(document, {source: "y" + "".join(parts)})
    [paragraph, *_] = read(name, written).paragraphs
    text = paragraph.translation.text if name == "a.xlf" else paragraph.text
    assert text.count("é") == parts.count("é")
    if name == "a.xlf":
        assert sorted(re.findall(r"</?[gb]\d/?>", text)) == sorted(re.findall("<.*?>", source))


@given(st.sampled_from(list(SAMPLES)), st.data())
def test_damage_gives_a_document_or_a_clear_error(read, name, data):
    sample = SAMPLES[name]
    start = data.draw(st.integers(0, len(sample)))
    end = start + data.draw(st.integers(0, 20))
    inserted = data.draw(
        st.sampled_from([b"", b"<", b"\n", b"*", b'"', b"\xff", b"</", b"\t", b"]"])
    )
    damaged = sample[:start] + inserted + sample[end:]
    with suppress(DragomanError):
        document = read(name, damaged)
        assert render(document, {}) == damaged
        render(document, dict.fromkeys(texts(document), "x"))


def test_glossaries(tmp_path, data):
    def first(name, languages=("en", "de")):
        return read_glossary(data / "omegat/samples/glossary" / name, languages)[0][:2]

    assert first("test.csv") == ("kde", "csv kde")
    assert first("sampleTBXfile.tbx", ("hu", "en")) == ("hu translation", "alpha smoothing factor")
    path = tmp_path / "glossary.txt"
    path.write_bytes("# note\r\nTür \tdoor".encode("utf-16"))
    append_term(path, Term("a\tb", "c", "d"))
    assert read_glossary(path, ("de", "en")) == [("Tür", "door", ""), ("a b", "c", "d")]


@pytest.mark.parametrize("pairs", [[('"Save"', '"Sichern"')], [("a", '"b'), ("c", 'd"')]])
def test_an_added_term_keeps_its_quotation_marks(tmp_path, pairs):
    terms = [Term(*pair) for pair in pairs]
    for term in terms:
        append_term(tmp_path / "glossary.txt", term)
    assert read_glossary(tmp_path / "glossary.txt", ("en", "de")) == terms


@pytest.mark.parametrize("name", ["a.md", "a.html", "a.srt"])
def test_line_ends_make_no_difference(read, name):
    text = {"a.md": MARKDOWN, "a.html": HTML, "a.srt": SRT}[name].replace("\r", "")
    for end in ("\r\n", "\r"):
        data = text.replace("\n", end).encode("utf-8-sig")
        assert texts(read(name, data)) == texts(read(name))


@pytest.mark.parametrize(
    ("name", "text", "source"),
    [
        ("a.csv", 'sep=;\nTitle;;\n"red\ncar";;Auto\ndoor;;Tür\n', "red car"),
        ("a.txt", '"red car"\t"Auto"\n\ndoor\tTür', "red car"),
        ("a.txt", '"Red" car\tAuto\ndoor\tTür', '"Red" car'),
    ],
)
def test_glossaries_as_spreadsheets_save_them(tmp_path, name, text, source):
    (tmp_path / name).write_text(text, "utf-8-sig")
    assert read_glossary(tmp_path / name, ("en", "de")) == [
        Term(source, "Auto"),
        Term("door", "Tür"),
    ]
