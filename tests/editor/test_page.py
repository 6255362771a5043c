"""The pages in Chromium, against servers in processes of their own."""

import re
import shutil
import zipfile

import pytest
from browsing import CHROMIUM, Served, chromium
from playwright.sync_api import expect
from projects import make_project

from dragoman import Memory, Project

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

COMPILING = 240_000  # milliseconds that a first run may need
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def serve():
    servers = []

    def start(*arguments, **options):
        servers.append(Served(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def visit(browser):
    """Open a tab. No page may raise an error, or ask anything of another server."""
    context, surprises = browser.new_context(), []

    def open_tab(server):
        page = context.new_page()
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("request", lambda r: server.base in r.url or surprises.append(r.url))
        # Playwright starts to catch file choosers some time after their first listener is added.
        page.on("filechooser", lambda _: None)
        page.goto(server.address)
        return page

    yield open_tab
    context.close()
    assert not surprises


@pytest.fixture
def edit(tmp_path, serve):
    def start(files, *options, languages=("en-US", "de-DE")):
        make_project(tmp_path / "mytest", files, *languages).close()
        return serve("edit", tmp_path / "mytest", *options)

    return start


def at(page, number):
    field = page.get_by_role("textbox", name=f"Translation of segment {number}", exact=True)
    expect(field).to_be_focused()
    return field


def has_status(page, number, status):
    expect(page.locator(f"#segment-{number}")).to_have_attribute("data-status", status)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def confirm(page, text):
    page.keyboard.insert_text(text)
    press(page, "Enter")


def add_document(page, name, text):
    with page.expect_file_chooser() as chooser:
        press(page, "Control+o")
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def saved(folder):
    return [(s.target, s.status) for s in Project(folder / "mytest", read_only=True)]


def test_the_walk_through_by_keyboard(edit, visit, tmp_path):
    page = visit(edit({}))
    expect(page.get_by_text("Nothing to translate yet")).to_be_visible()
    add_document(
        page,
        "text1.txt",
        "The shop opens at ten. Dr. Weber ordered a green lamp. The dog sleeps in the kitchen. "
        "Please return the key by Monday. Is the museum closed?",
    )
    first = [
        "Der Laden öffnet um zehn.",
        "Dr. Weber hat eine grüne Lampe bestellt.",
        "Der Hund schläft in der Küche.",
        "Bitte geben Sie den Schlüssel bis Montag zurück.",
        "Ist das Museum geschlossen?",
    ]
    at(page, 1)
    for text in first:  # without a pause, as a fast typist would
        confirm(page, text)
    press(page, "Control+d")
    expect(page.locator("#message")).to_contain_text("Wrote 1 file")
    assert (tmp_path / "mytest/target/text1.txt").read_text("utf-8") == " ".join(first)

    add_document(
        page,
        "text2.txt",
        "The shop opens at ten. Dr. Weber ordered a white lamp. The cat sleeps in the kitchen. "
        "Please return the key by Friday.",
    )
    has_status(page, 6, "translated")
    second = first[:1]
    for number, percent, added, old, new in [
        (7, "80/83/92%", "white", "grüne", "weiße"),
        (8, "66/83/91%", "cat", "Der Hund", "Die Katze"),
        (9, "75/83/91%", "Friday", "Montag", "Freitag"),
    ]:
        field, match, text = (
            at(page, number),
            page.locator("#matches .card").first,
            first[number - 6],
        )
        expect(match.locator(".percent")).to_have_text(percent, timeout=COMPILING)
        expect(match.locator("ins")).to_have_text(added)
        press(page, "Control+1")
        expect(field).to_have_text(text)
        press(page, "Control+Home", *["ArrowRight"] * text.index(old), *["Delete"] * len(old))
        confirm(page, new)
        second.append(text.replace(old, new))
    press(page, "Control+d")
    expect(page.locator("#message")).to_contain_text("Wrote 2 files")
    expect(page.locator("#done")).to_have_text("9 of 9 segments")
    assert (tmp_path / "mytest/target/text2.txt").read_text("utf-8") == " ".join(second)
    assert len(Memory.read(tmp_path / "mytest/mytest-omegat.tmx")) == 8


def test_a_kill_loses_neither_what_was_confirmed_nor_what_was_typed(edit, serve, visit, tmp_path):
    server = edit({"source/b.txt": "One. Two. Three."})
    page = visit(server)
    at(page, 1)
    confirm(page, "Eins.")
    has_status(page, 1, "translated")
    server.kill()
    assert saved(tmp_path)[0] == ("Eins.", "translated")

    confirm(page, "Zwei.")
    page.keyboard.type("Dr")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator("#saved")).to_have_text("2 segments not saved")
    has_status(page, 2, "unsaved")
    (tmp_path / "mytest/source/a.txt").write_text("Zero.")  # which changes every number
    restarted = serve("edit", tmp_path / "mytest", port=server.port)
    expect(page.get_by_role("alert")).to_contain_text("expired")
    has_status(visit(restarted), 4, "draft")
    assert saved(tmp_path)[2:] == [("Zwei.", "translated"), ("Dr", "draft")]


def test_two_tabs_get_a_conflict(edit, visit, tmp_path):
    server = edit({"source/a.txt": "One. Two."})
    first, second = visit(server), visit(server)
    at(first, 1), at(second, 1)
    second.route("**/api/state*", lambda route: route.abort())  # so that it does not hear of it
    confirm(first, "Eins.")
    has_status(first, 1, "translated")
    confirm(second, "Ein.")
    expect(second.locator(".conflict")).to_contain_text("Changed in another tab")
    second.unroute("**/api/state*")
    expect(second.locator(".conflict")).to_contain_text("Eins.")
    assert saved(tmp_path)[0] == ("Eins.", "translated")
    second.get_by_role("button", name="Keep mine").click()
    expect(first.locator("#segment-1 .text")).to_have_text("Ein.")

    first.keyboard.insert_text("Zwei")  # a saved draft is not replaced in silence either
    press(second, "Control+ArrowDown")
    expect(at(second, 2)).to_have_text("Zwei")
    confirm(second, "!")
    has_status(first, 2, "conflict")
    expect(at(first, 2)).to_have_text("Zwei")
    first.get_by_role("button", name="Take theirs").click()
    expect(at(first, 2)).to_have_text("Zwei!")


def test_tags_markup_scripts_and_input_methods(edit, visit, tmp_path):
    markup = '<img src="x" alt="y"> & <i>so</i>'
    files = {
        "source/a.html": "<p>Click <b>Save</b></p>",
        "source/b <u>.txt": markup,
        "tm/<s>.tmx": [(markup, markup)],
    }
    page = visit(edit(files, languages=("en", "ar")))
    field = at(page, 1)
    expect(field).to_have_attribute("dir", "rtl")
    press(page, "Control+,")
    page.keyboard.type("حفظ")
    expect(page.locator(".problem")).to_have_text("tags: missing </b0>")
    press(page, "Control+,")
    expect(field.locator(".tag")).to_have_text(["<b0>", "</b0>"])
    press(page, "Backspace")
    expect(field).to_have_text("<b0>حفظ")
    press(page, "Control+z")
    expect(field).to_have_text("<b0>حفظ</b0>")

    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "に", "selectionStart": 1, "selectionEnd": 1})
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    keyboard.send("Input.insertText", {"text": "日"})
    expect(at(page, 1)).to_have_text("<b0>حفظ</b0>日")
    press(page, "Shift+Enter", "x", "Enter")

    expect(page.locator("#matches")).to_contain_text(markup, timeout=COMPILING)
    press(page, "Control+1")
    expect(at(page, 2)).to_have_text(markup)
    expect(page.locator("#source-2")).to_have_text(markup)
    expect(page.locator("body img[src=x], body i, body u, body s")).to_have_count(0)
    has_status(page, 1, "translated")
    assert saved(tmp_path)[0] == ("<b0>حفظ</b0>日\nx", "translated")


def test_search_replace_notes_terms_and_entries(edit, visit, tmp_path):
    files = {
        "source/a.txt": "\n\n".join(f"Lamp {n}" for n in range(1, 301)),
        "tm/auto/old.tmx": [("Lamp 2", "Licht 2"), ("Lamp 250", "Licht 250")],
    }
    page = visit(edit(files))
    at(page, 1)
    page.locator("#segment-40").scroll_into_view_if_needed()
    expect(page.locator("#segment-80")).to_be_attached()
    expect(page.locator("#segment-250")).not_to_be_attached()
    press(page, "Control+f")
    confirm(page, "#250")
    at(page, 250)
    press(page, "Control+e")
    confirm(page, "Ask the client")
    expect(page.locator("#segment-250 .note")).to_have_text("Ask the client")

    press(page, "Control+f")
    confirm(page, "licht")
    expect(page.locator("#found")).to_have_text("2 segments")
    press(page, "Control+h")
    confirm(page, "Lampe")
    expect(page.locator(".row .text")).to_have_text(["Lampe 2", "Lampe 250"])
    press(page, "Escape", "Control+z")
    expect(page.locator(".row .text")).to_have_text(["Licht 2", "Licht 250"])

    expect(page.get_by_text("Undone.")).to_be_visible()
    page.locator("#source-250").dblclick(position={"x": 20, "y": 15})
    press(page, "Control+g")
    expect(page.get_by_label("Term", exact=True)).to_have_value("Lamp")
    confirm(page, "Leuchte")
    expect(page.locator("#terms")).to_contain_text("Leuchte")
    expect(page.locator("#segment-2 .problem")).to_contain_text("should be 'Leuchte'")

    press(page, "Control+k")
    confirm(page, "lamp 25")
    page.locator("#hits").get_by_role("button", name="Edit or delete").click(timeout=COMPILING)
    page.get_by_role("button", name="Delete the entry", exact=True).click()
    has_status(page, 250, "untranslated")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert b"\nLicht 2\n" in zipfile.ZipFile(download.value.path()).read("a.txt")


def test_training_suggestions_and_lessons(edit, visit, sample):
    text = "Le chien dort sous la table. Le chien dort sous la table ! Où est la gare ?"
    page = visit(edit({"source/a.txt": text}, languages=("fr", "en")))
    expect(page.locator("#suggestion")).to_contain_text("No model yet")
    memory = "".join(f"{source}\t{target}\n" for source, target in sample["train"]).encode()
    page.locator("#memories").set_input_files({"name": "m.tsv", "mimeType": "", "buffer": memory})
    expect(page.locator("#message")).to_have_text("Added m.tsv.")
    page.get_by_role("button", name="Train a model").click()
    expect(page.locator("#job-progress")).to_be_visible()
    suggestion = page.locator("#suggestion")
    expect(suggestion).to_have_text("The dog is sleeping under the table.", timeout=COMPILING)

    suggestion.get_by_text("dog").hover()
    expect(page.locator("#source-1 .pointed")).to_have_text("chien")
    press(page, "Escape", "Tab")
    field = page.locator("#field")
    expect(field).to_have_text("The")
    page.keyboard.type(" hound is sl")
    expect(field).to_have_attribute("data-ghost", re.compile("^eeping "))
    press(page, "Tab")
    expect(field).to_have_text("The hound is sleeping")
    confirm(page, " under the table.")
    at(page, 2)
    expect(suggestion).to_contain_text("The hound is sleeping")
    press(page, "Control+z")
    expect(at(page, 1)).to_have_text("The hound is sleeping under the table.")
    expect(suggestion).to_have_text("The dog is sleeping under the table.")
    page.get_by_role("button", name="Draft the rest").click()
    expect(page.locator("#segment-3 .text")).to_have_text("Where is the station?")


def test_the_trial_page(serve, visit, model_folder, tmp_path):
    page = visit(serve("serve", shutil.copytree(model_folder, tmp_path / "model")))
    page.get_by_label("French").fill("Où est la gare ?")
    expect(page.get_by_label("English")).to_have_value("Where is the station?", timeout=COMPILING)
    page.get_by_label("English").fill("Where's the station?")
    page.get_by_role("button", name="Teach").click()
    expect(page.get_by_role("status")).to_have_text("Learnt, as lesson 1.")
    expect(page.locator("article").first).to_contain_text("POST /translate")
