"""Writing the target files and the three TMX exports."""

import shutil
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.output import atomic_file
from dragoman.formats.bilingual.tmx_writing import write_tmx
from dragoman.formats.bilingual.units import Unit
from dragoman.formats.documents.document import Translated
from dragoman.project.contents import Contents
from dragoman.project.settings import make_folder
from dragoman.project.sources import Place
from dragoman.project.store import Key


def generate(project: Contents, drafts: bool) -> list[Path]:
    settings = project.settings
    if settings.targets.resolve().is_relative_to(settings.sources.resolve()):
        raise DragomanError("the targets would land among the sources; change <target_dir>")

    def translation_of(place: Place) -> Translated | None:
        if drafts and (draft := project.draft_of(place)):
            return Translated(draft.text, finished=False)
        found = project.translations.of(place)
        return found and Translated(found.unit.target)

    paths = [settings.targets / file.name for file in project.files]
    for file, path in zip(project.files, paths):
        make_folder(path.parent)
        with atomic_file(path) as target:
            if file.document is None:
                with file.path.open("rb") as source:
                    shutil.copyfileobj(source, target)
            else:
                target.write(file.translated(translation_of, settings))
    units = _units_in_use(project)
    make_folder(settings.exports)
    for level in settings.export_levels:
        write_tmx(
            settings.exports / f"{project.name}-{level}.tmx", units, settings.languages, level
        )
    return paths


def _units_in_use(project: Contents) -> list[Unit]:
    """With their notes, and without orphans."""
    units: dict[Key, Unit] = {}
    for file in project.files:
        for place in file.places:
            keys = (Key(place.key.source), place.key)
            saved = {key: project.store.units[key] for key in keys if key in project.store.units}
            units.update({key: unit for key, unit in saved.items() if key not in units})
            if found := project.translations.of(place):
                note = saved[found.key].note if found.key in saved else ""
                units[found.key] = found.unit._replace(note=note or found.unit.note)
    return [units[key] for key in sorted(units, key=lambda key: key.order)]
