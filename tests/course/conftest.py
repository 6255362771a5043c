import pytest


@pytest.fixture(scope="session")
def hansard(sample, tmp_path_factory):
    """The bundled sample, laid out as the assignment's folder."""
    folder = tmp_path_factory.mktemp("hansard")
    train, test = sample["train"], sample["test"]
    parts = {
        "Training/b": train[400:],
        "Training/a": train[:400],
        "Testing/c": test[10:],
        "Testing/Task5": test[:10],
    }
    for name, pairs in parts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        for ending, lines in zip("fe", zip(*pairs)):
            (folder / f"{name}.{ending}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    second = "".join(f"Well, {english}\n" for _, english in test[:10])
    (folder / "Testing/Task5.google.e").write_text(second, encoding="utf-8")
    return folder
