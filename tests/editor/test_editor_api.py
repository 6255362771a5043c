import io
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from fastapi.testclient import TestClient
from projects import make_project

from dragoman import Project
from dragoman.editor import tickets
from dragoman.editor.editor_api import ROUTERS, editor_app
from dragoman.editor.session import Session

TOKEN = "secret"
FILES = {
    "source/a.txt": "Le chien dort. Il a 2 chats. Le chien dort.",
    "source/b.html": "<p>Le <b>chien</b> dort sous la table.</p>",
    "tm/old.tmx": [("Il a 3 chats.", "He has 3 cats.")],
}


class Page:
    """Calls the server as the page does."""

    def __init__(self, project, model=None):
        self.project = project
        app = editor_app(Session(project, model), TOKEN)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.client = TestClient(app, "http://127.0.0.1:8470", headers=headers)

    def call(self, method, path, body=None, status=200, **options):
        response = self.client.request(method, f"/api/{path}", json=body, **options)
        assert response.status_code == status, response.text
        return response.json()

    def row(self, number):
        return self.call("POST", "segments", [number])[0]

    def edit(self, number, status=200, seen=None, **fields):
        row = seen or self.row(number)
        known = {name: row[name] for name in ("file", "source", "version")}
        return self.call("PUT", f"segments/{number}", known | fields, status)

    def confirm(self, number, text, **fields):
        return self.edit(number, text=text, confirm=True, **fields)

    def targets(self):
        return [(s.target, s.status) for s in self.project]

    def until(self, condition):
        self.call("POST", "segments", [])
        deadline = time.monotonic() + 300  # a first run compiles
        while not condition(state := self.call("GET", "state")):
            assert time.monotonic() < deadline, state
            time.sleep(0.02)
        return state

    def ready(self):
        self.until(lambda state: state["memory_ready"])
        return self


@pytest.fixture
def page(tmp_path):
    with make_project(tmp_path / "p", FILES, "fr", "en") as project:
        yield Page(project)


@pytest.fixture
def assisted(page, model_folder):
    return Page(page.project, model_folder).ready()


def test_every_route_needs_the_token(page):
    routes = [route for router in ROUTERS for route in router.routes]
    assert len(routes) > 10
    for route in routes:
        for header in ("", "Bearer wrong", TOKEN):
            path = route.path.format(number=1, id=0, kind="sources", job="train")
            [method] = route.methods
            response = page.client.request(method, path, headers={"Authorization": header})
            assert response.status_code == 401, path


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "other.test:8470"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:8471"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(page, headers, status):
    for path in ("/", "/api/state"):
        response = page.client.get(path, headers=headers)
        assert response.status_code == status
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in response.headers


def test_large_requests_are_refused(page):
    error = page.call("POST", "concordance", {"text": "x" * (5 << 20)}, 413)["error"]
    assert "4 MB" in error
    unannounced = (b" " * (1 << 20) for _ in range(5))
    page.call("POST", "concordance", content=unannounced, status=413)


def test_nothing_outside_the_project_is_read_or_written(page, tmp_path):
    assert page.client.get("/static/%2e%2e/guard.py").status_code == 404
    for name in ("../../out.txt", str(tmp_path / "out.txt"), "", "x" * 300 + ".txt"):
        page.call("POST", "files/sources", params={"name": name}, content=b"Non.", status=400)
    assert not (tmp_path / "out.txt").exists()
    (tmp_path / "private.bin").write_bytes(b"private")
    (tmp_path / "p/source/link.bin").symlink_to(tmp_path / "private.bin")
    page.project.reload()
    assert "outside the project" in page.call("POST", "download", status=400)["error"]


def test_confirming_fills_repetitions_and_undo_keeps_the_text(page):
    clock = page.call("GET", "state")["clock"]
    [revision] = page.confirm(1, "The dog sleeps.")["revisions"]
    state = page.call("GET", "state", params={"since": clock})
    assert (state["changed"], state["translated"]) == ([1, 3], 2)
    assert [(f["first"], f["total"], f["translated"]) for f in state["files"]] == [
        (1, 3, 2),
        (4, 1, 0),
    ]
    page.call("POST", "undo", {"revision": revision, "number": 1})
    assert page.targets()[:3:2] == [("The dog sleeps.", "draft"), ("", "untranslated")]
    assert page.call("GET", "state")["translated"] == 0


def test_an_empty_text_clears_or_leaves_out(page):
    page.confirm(2, "He has 2 cats.")
    assert page.confirm(2, "")["segment"]["status"] == "untranslated"
    assert page.confirm(2, "", only_here=True)["segment"]["status"] == "translated"


@pytest.mark.parametrize("first", [{"text": "A"}, {"text": "A", "confirm": True}, {"note": "A"}])
def test_a_stale_edit_is_a_conflict_and_a_repeated_one_is_not(page, first):
    seen = page.row(1)
    saved = page.edit(1, seen=seen, **first)["segment"]
    page.edit(1, 409, seen, text="B", confirm=True)
    page.edit(1, 409, seen, note="B")
    assert page.edit(1, seen=seen, **first) == {"segment": saved, "revisions": []}


def test_an_edit_does_not_land_on_a_renumbered_segment(page):
    seen, numbering = page.row(1), page.call("GET", "state")["numbering"]
    page.call("POST", "files/sources", params={"name": "0.txt"}, content=b"Bonjour.")
    assert page.call("GET", "state")["numbering"] != numbering
    page.edit(1, 409, seen, text="The dog sleeps.", confirm=True)
    assert page.call("POST", "numbers", {"file": "a.txt", "source": seen["source"]}) == [2, 4]


def test_filters_and_checks(page):
    page.confirm(1, "The dog sleeps.")
    page.edit(2, text="He has 5 cats.", note="Ask Léa")
    problems = page.confirm(4, "The dog sleeps under the table.")["segment"]["problems"]
    assert problems == [{"kind": "tags", "message": "missing <b0> </b0>"}]
    for selection, numbers in [
        ({"status": "open"}, [2]),
        ({"status": "translated", "file": "a.txt"}, [1, 3]),
        ({"status": "problems"}, [2, 4]),
        ({"status": "notes"}, [2]),
        ({"status": "repeated"}, [1, 3]),
        ({"text": "LE CHIEN DORT"}, [1, 3, 4]),
        ({"text": "the dog", "match_case": True}, []),
        ({"text": "le\u0301a"}, [2]),
        ({"text": ".*"}, []),
    ]:
        assert page.call("POST", "numbers", selection) == numbers, selection


def test_replacing_is_one_step_and_keeps_drafts_and_tags(page):
    page.confirm(1, "The b dog.")
    page.edit(3, text="A draft with b.")
    page.confirm(4, "The <b0>b</b0> dog.")
    answer = page.call("POST", "replace", {"filter": {"text": "b"}, "replacement": r"\1"})
    assert answer["replaced"] == 3
    assert page.targets() == [
        (r"The \1 dog.", "translated"),
        ("", "untranslated"),
        (r"A draft with \1.", "draft"),
        (r"The <b0>\1</b0> dog.", "translated"),
    ]
    page.call("POST", "undo", {"revision": answer["revision"]})
    assert page.call("POST", "numbers", {"text": "The b dog"}) == [1, 3, 4]


def test_memory_entries_can_be_changed_and_deleted(page):
    [match] = page.ready().call("GET", "segments/2/references")["matches"]
    assert match["cautions"] == ["number"]
    page.call("PUT", f"entries/{match['id']}", match | {"target": "Other."}, 409)
    page.call("PUT", f"entries/{match['id']}", match | {"replacement": "He has three cats."})
    [hit] = page.call("POST", "concordance", {"text": "three", "in_target": True})
    page.call("PUT", f"entries/{hit['id']}", hit)
    assert page.call("GET", "segments/2/references")["matches"] == []


def test_bad_input_gets_a_message(page):
    assert "no segment 9" in page.call("POST", "segments", [9], 400)["error"]
    assert "no model" in page.call("GET", "segments/1/suggestion", status=400)["error"]
    assert "status" in page.call("POST", "numbers", {"status": "odd"}, 400)["error"]
    page.call("POST", "files/memories", params={"name": "x.tmx"}, content=b"<tmx", status=400)
    assert not (page.project.settings.memories / "x.tmx").exists()
    half = b'{"source": "chien", "target": "dog\\ud83d"}'
    page.call("POST", "terms", content=half, headers={"Content-Type": "application/json"})


def test_download_holds_the_targets(page):
    page.confirm(1, "The dog sleeps.")
    archive = zipfile.ZipFile(io.BytesIO(page.client.post("/api/download").content))
    assert archive.namelist() == ["a.txt", "b.html"]
    assert archive.read("a.txt") == b"The dog sleeps. Il a 2 chats. The dog sleeps."


def test_a_suggestion_tells_where_its_words_are_from(assisted):
    found = assisted.call("GET", "segments/4/suggestion")
    assert found["text"] == "The <b0>dog</b0> is sleeping under the table."
    dog, source = found["words"][1], assisted.row(4)["source"]
    assert found["text"][slice(*dog["span"])] == "dog"
    assert [source[slice(*span)] for span in dog["sources"]] == ["chien"]
    rivals = [rival for word in found["words"] for rival in word["rivals"]]
    assert rivals
    assert all(phrase in text and "</b0>" in text for phrase, text in rivals)


def test_an_unknown_word_is_doubtful(assisted):
    assisted.call("POST", "files/sources", params={"name": "0.txt"}, content=b"Le zorglub dort.")
    words = assisted.call("GET", "segments/1/suggestion")["words"]
    assert [word["phrase"] for word in words if word["confidence"] == 0] == ["zorglub"]


@pytest.mark.parametrize(
    ("typed", "rest"),
    [
        ("The dog is sl", "eeping under the table."),
        ("The <b0>dog</b0> ", "is sleeping under the table."),
        ("Under the table, the d", "og is sleeping."),
    ],
)
def test_completion_continues_inside_a_word(assisted, typed, rest):
    assisted.call("GET", "segments/4/suggestion")
    assert assisted.call("POST", "segments/4/completion", {"text": typed}) == {"rest": rest}


def test_a_close_match_is_repaired(assisted):
    assert assisted.call("GET", "segments/2/repair") == {"text": "He has 2 cats."}


def test_lessons_follow_the_translations(assisted, model_folder):
    def suggested(page):
        return page.call("GET", "segments/3/suggestion")["text"]

    untaught, saved = suggested(assisted), sorted(model_folder.rglob("*"))
    [first] = assisted.confirm(1, "The hound slumbers.")["revisions"]
    [second] = assisted.confirm(1, "The hound naps.")["revisions"]
    assert suggested(assisted) == "The hound naps."
    assisted.call("POST", "undo", {"revision": second})
    assert suggested(assisted) == "The hound slumbers."
    with Project(assisted.project.settings.folder, read_only=True) as reopened:
        assert suggested(Page(reopened, model_folder).ready()) == "The hound slumbers."
    assisted.call("POST", "undo", {"revision": first})
    assert suggested(assisted) == untaught != "The hound slumbers."
    assert sorted(model_folder.rglob("*")) == saved


def test_a_call_waits_for_the_edit_that_it_names(assisted, monkeypatch):
    def ask(path, ticket, status=200):
        return assisted.call("GET", f"segments/3/{path}", None, status, params={"after": ticket})

    monkeypatch.setattr(tickets, "_PATIENCE_SECONDS", 60)
    with ThreadPoolExecutor(2) as pool:
        asked = [pool.submit(ask, path, "a") for path in ("suggestion", "references")]
        assert not wait(asked, 0.2).done
        assisted.confirm(1, "The hound slumbers.", ticket="a")
    assert asked[0].result()["text"] == "The hound slumbers."
    assert asked[1].result()["matches"][0]["target"] == "The hound slumbers."
    monkeypatch.setattr(tickets, "_PATIENCE_SECONDS", 0)
    ask("suggestion", "b", 409)
    assisted.confirm(1, "Refused.", ticket="b", version="old", status=409)
    assert ask("suggestion", "b")["text"] == "The hound slumbers."


def test_a_bad_model_leaves_the_rest_working(page, tmp_path):
    page = Page(page.project, tmp_path / "absent").ready()
    state = page.call("GET", "state")
    assert state["model"] == "failed"
    assert "absent" in state["model_error"]
    assert page.call("GET", "segments/2/references")["matches"]


def test_training_on_nothing_says_so(tmp_path):
    with make_project(tmp_path, {}) as project:
        page = Page(project)
        page.call("POST", "jobs/train")
        outcome = page.until(lambda state: state["outcome"])["outcome"]
    assert outcome["failed"]
    assert "nothing to learn from" in outcome["message"]
