"""Small projects and files for tests."""

import io
import zipfile

from dragoman import Project
from dragoman.formats.bilingual.tmx_writing import write_tmx
from dragoman.formats.bilingual.units import Unit

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def make_project(folder, files, source="en-US", target="de-DE"):
    """`files` has text, bytes or a list of pairs for each path in the project."""
    Project.create(folder, source, target).close()
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            write_tmx(path, (Unit(*pair) for pair in content), (source, target))
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Project(folder, author="tester")


def docx(body, **parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f'<w:document xmlns:w="{WORD}">{xml}</w:document>')
    return packed.getvalue()


def word_xml(data, part="document"):
    return zipfile.ZipFile(io.BytesIO(data)).read(f"word/{part}.xml").decode()
