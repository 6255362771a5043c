import shutil
import socket
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient

import dragoman
from dragoman.editor.translation_api import translation_app

KEY = {"Authorization": "Bearer secret"}
ASKED = {"q": "Où est la gare ?", "source": "fr", "target": "en"}


@pytest.fixture(scope="module")
def folder(model_folder, tmp_path_factory):
    return shutil.copytree(model_folder, tmp_path_factory.mktemp("served") / "model")


@pytest.fixture(scope="module")
def client(folder):
    return TestClient(translation_app(dragoman.load(folder), "secret"), "http://localhost:5000")


def translated(client, **fields):
    return client.post("/translate", json=ASKED | fields).json()["translatedText"]


@pytest.mark.parametrize(
    "form",
    [
        {"json": ASKED | {"api_key": "", "alternatives": 0}},
        {"data": ASKED},
        {"files": {name: (None, value) for name, value in ASKED.items()}},
        {"params": ASKED},
    ],
)
def test_translate_takes_what_libretranslate_takes(client, form):
    assert client.post("/translate", **form).json() == {"translatedText": "Where is the station?"}


def test_lists_lines_markup_and_terms(client):
    texts = [" Le chien dort.  Où est la gare ?\r\n\nLe chien dort.", ""]
    assert translated(client, q=texts) == [
        " The dog is sleeping.  Where is the station?\r\n\nThe dog is sleeping.",
        "",
    ]
    markup = '<p>Le <a href="gare">chien</a> dort.</p><script>la gare</script>'
    assert translated(client, q=markup, format="html") == (
        '<p>The <a href="gare">dog</a> is sleeping.</p><script>la gare</script>'
    )
    assert translated(client, terms={"gare": "terminus"}) == "Where is the terminus?"


def test_languages(client):
    assert client.get("/languages").json()[0] == {"code": "fr", "name": "French", "targets": ["en"]}
    text = "Nous habitons près de la bibliothèque."
    detected = client.post("/translate", json=ASKED | {"q": text, "source": "auto"}).json()
    assert detected["detectedLanguage"]["language"] == "fr"
    assert client.post("/detect", data={"q": text}).json() == [detected["detectedLanguage"]]


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"json": ASKED | {"target": "de"}}, 400, "de is not supported"),
        ({"json": {"source": "fr"}}, 400, "q: Field required"),
        ({"json": ASKED | {"format": "pdf"}}, 400, "format"),
        ({"content": b"{", "headers": {"Content-Type": "application/json"}}, 400, "JSON"),
        ({"json": ASKED | {"q": "a " * (1 << 20)}}, 413, "1 MB"),
        ({"data": ASKED, "headers": {"Origin": "http://other.test"}}, 403, "its own page"),
    ],
)
def test_errors(client, request_, status, message):
    response = client.post("/translate", **request_)
    assert response.status_code == status
    assert message in response.json()["error"]


@pytest.mark.parametrize("target", [None, "the DOG sleeps soundly."])
def test_align(client, target):
    found = client.post("/align", json={"source": "Le chien dort.", "target": target}).json()
    assert found["text"] == (target or "The dog is sleeping.")
    pairs = [(found["source_tokens"][i], found["target_tokens"][j]) for i, j in found["links"]]
    assert ("chien", "DOG" if target else "dog") in pairs


def test_learning_needs_the_token_and_lasts(client, folder):
    lesson = {"source": "Il pleut.", "correction": "It is pouring."}
    assert client.post("/learn", json=lesson).status_code == 401
    assert client.get("/lessons").status_code == 401
    learnt = client.post("/learn", json=lesson, headers=KEY).json()
    assert client.get("/lessons", headers=KEY).json() == [learnt]
    assert translated(client, q="Il pleut.") == "It is pouring."
    assert dragoman.load(folder).translate("Il pleut.") == "It is pouring."
    assert client.delete(f"/lessons/{learnt['id']}").status_code == 401
    client.delete(f"/lessons/{learnt['id']}", headers=KEY)
    assert translated(client, q="Il pleut.") != "It is pouring."


def test_a_port_in_use_is_an_error(cli, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", folder, "--port", taken.getsockname()[1], status=1)
    assert "give another --port" in result.stderr


def test_the_command_line_does_not_import_the_server():
    code = "import sys, dragoman.cli; print(*{'fastapi', 'uvicorn', 'starlette'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == []
