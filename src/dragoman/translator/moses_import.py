"""Opening a Moses model as a translator."""

import logging
import re

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.weights import Weights
from dragoman.decode.coverage import MAX_DISTORTION
from dragoman.decode.decoder import MAX_TABLE_LIMIT, Decoder, Search
from dragoman.decode.features import REORDERING, feature_names
from dragoman.decode.language_models import MAX_MODELS, Reader
from dragoman.formats.moses_ini import Feature, MosesIni, file_of
from dragoman.formats.moses_text import unescape
from dragoman.lm.model import LanguageModel
from dragoman.rules.moses_reading import read_tables
from dragoman.rules.scores import PHRASE_SCORES
from dragoman.text.vocabulary import Vocabulary
from dragoman.translator.moses_names import PENALTY_NAMES, REORDERING_KIND, TABLE_KIND
from dragoman.translator.texts import Texts
from dragoman.translator.translator import Translator

_BEAM = 200  # the size of Moses's own stacks
_MODEL_KINDS = ("KENLM", "SRILM", "IRSTLM")
_REORDERING_TYPE = re.compile(r"(wbe-|phrase-)?msd-bidirectional-fe(-allff)?")
_RANGES = {"num-features": (1, 99), "table-limit": (0, MAX_TABLE_LIMIT)}  # a limit of 0 is none
_FACTOR_SETTINGS = ("factor", "input-factor", "output-factor")

log = logging.getLogger(__name__)


def import_moses(
    ini: StrPath, source: str = "", target: str = "", *, threads: int | None = None
) -> Translator:
    """From `moses.ini`, text tables and ARPA files. The translator takes and gives tokens."""
    config = MosesIni.read(ini)
    tables, reorderings, models = (
        [feature for feature in config.features if feature.kind in kinds]
        for kinds in ([TABLE_KIND], [REORDERING_KIND], _MODEL_KINDS)
    )
    for feature in config.features:
        _check_supported(feature, ini)
    if len(tables) != 1 or len(reorderings) > 1 or not 1 <= len(models) <= MAX_MODELS:
        raise DragomanError(
            f"give one {TABLE_KIND}, at most one {REORDERING_KIND}, and 1 to {MAX_MODELS} KENLM",
            ini,
        )
    count = _whole_number(tables[0], "num-features", len(PHRASE_SCORES), ini)
    numbered = tuple(f"table_{n}" for n in range(count))
    table_names = PHRASE_SCORES if count == len(PHRASE_SCORES) else numbered
    model_names = ["lm", *(f"lm_{n}" for n in range(1, len(models)))]
    named = [(tables[0], table_names), *((feature, REORDERING) for feature in reorderings)]
    named += [(feature, (name,)) for feature, name in zip(models, model_names)]
    named += [(f, (PENALTY_NAMES[f.kind],)) for f in config.features if f.kind in PENALTY_NAMES]
    weights = dict.fromkeys(PENALTY_NAMES.values(), 0.0)
    for feature, names in named:
        weights |= _weights_of(feature, names, ini)
    search = _search(config, _whole_number(tables[0], "table-limit", 20, ini))
    files = {feature.name: file_of(feature, ini) for feature in (*tables, *reorderings, *models)}

    with stage("Reading the tables"):
        reordering_file = files[reorderings[0].name] if reorderings else None
        table = read_tables(files[tables[0].name], table_names, reordering_file, threads)
    readers = {}
    for name, feature in zip(model_names, models):
        model = LanguageModel.load(files[feature.name], threads=threads)
        model.vocabulary = Vocabulary(list(map(unescape, model.vocabulary.words)))
        readers[name] = Reader(model, model.encode(table.target_vocabulary.words))
    in_order = Weights({name: weights[name] for name in feature_names(table, readers)})
    decoder = Decoder(table, readers, in_order, search)
    return Translator(Texts(source, target, tokenized=True), decoder)


def _check_supported(feature: Feature, ini: StrPath) -> None:
    problem, model_type = None, feature.settings.get("type", "")
    if feature.kind not in (TABLE_KIND, REORDERING_KIND, *_MODEL_KINDS, *PENALTY_NAMES):
        problem = (
            f"{feature.kind} is not supported; remove it, or give a text table as {TABLE_KIND}"
        )
    elif any(feature.settings.get(setting, "0") != "0" for setting in _FACTOR_SETTINGS):
        problem = f"{feature.name} uses factors, which are not supported; use factor 0 only"
    elif feature.kind == REORDERING_KIND and not _REORDERING_TYPE.fullmatch(model_type):
        problem = f"{feature.name} has an unsupported type; use wbe-msd-bidirectional-fe"
    if problem:
        raise DragomanError(problem, ini, feature.line)


def _weights_of(feature: Feature, names: tuple[str, ...], ini: StrPath) -> dict[str, float]:
    given = feature.weights or ([1.0] if names == ("unknown",) else [])
    if len(given) != len(names):
        message = f"{feature.name} has {len(given)} weights; give it {len(names)} under [weight]"
        raise DragomanError(message, ini, feature.line)
    return dict(zip(names, given))


def _whole_number(feature: Feature, setting: str, default: int, ini: StrPath) -> int:
    text, (low, high) = feature.settings.get(setting, str(default)), _RANGES[setting]
    if not (re.fullmatch(r"[0-9]{1,9}", text) and low <= int(text) <= high):
        message = f"{feature.name} has {setting}={text}; give a number from {low} to {high}"
        raise DragomanError(message, ini, feature.line)
    return int(text)


def _search(config: MosesIni, table_limit: int) -> Search:
    limit = config.distortion_limit
    if not 0 <= limit <= MAX_DISTORTION:
        log.warning("Jumps are limited to %d words, where moses.ini allows more", MAX_DISTORTION)
        limit = MAX_DISTORTION
    return Search(_BEAM, limit, table_limit or MAX_TABLE_LIMIT)
