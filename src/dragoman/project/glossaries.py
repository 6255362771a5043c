"""The files of `glossary/`."""

from dragoman.core.errors import DragomanError
from dragoman.formats.glossary import GLOSSARY_SUFFIXES, Term, append_term, read_glossary
from dragoman.formats.safe_xml import writable
from dragoman.memory.glossary import Glossary
from dragoman.project.settings import Settings, files_under, make_folder


def read_glossaries(settings: Settings) -> Glossary:
    """The terms of the writable file come first."""
    own = [settings.glossary_file] * settings.glossary_file.exists()
    terms = (
        term
        for path in dict.fromkeys([*own, *sorted(files_under(settings.glossaries).values())])
        if path.suffix.lower() in GLOSSARY_SUFFIXES and not path.name.startswith(".")
        for term in read_glossary(path, settings.languages)
    )
    return Glossary(*settings.languages, terms)


def save_term(settings: Settings, source: str, target: str, comment: str) -> Term:
    """Add a term to the writable file, and return it as it will read back."""
    term = Term(*(" ".join(writable(field).split()) for field in (source, target, comment)))
    if not (term.source and term.target) or term.source.startswith("#"):
        raise DragomanError("give a term, not starting with #, and its translation")
    make_folder(settings.glossary_file.parent)
    append_term(settings.glossary_file, term)
    return term
