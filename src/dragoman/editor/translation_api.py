"""A translator as a JSON API. `/translate`, `/languages` and `/detect` follow LibreTranslate's."""

from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from dragoman.core.errors import DragomanError
from dragoman.editor.server import Text, new_app
from dragoman.formats.bilingual.units import UNRELATED, language_distance
from dragoman.formats.language_codes import english_name, primary_code
from dragoman.langid.identifier import LanguageIdentifier
from dragoman.project.passages import Passages
from dragoman.translator.learning.lessons import MAX_CHARACTERS, check_pair
from dragoman.translator.translator import Translator

REQUEST_MEGABYTES = 1

_PUBLIC = ("/translate", "/align", "/languages", "/detect", "/openapi.json")

Json = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)
routes = APIRouter()


def translation_app(translator: Translator, token: str) -> FastAPI:
    app = new_app("serve.html", token, _PUBLIC.__contains__, lambda _: REQUEST_MEGABYTES)
    app.state.translator, app.state.passages = translator, Passages(translator)
    app.include_router(routes)
    return app


async def _translator(request: Request) -> Translator:
    return request.app.state.translator


Served = Annotated[Translator, Depends(_translator)]


class Detect(BaseModel):
    q: Text = Field(description="The text")


class Translate(BaseModel):
    q: Text | list[Text] = Field(description="A text, or a list of them")
    source: Text = Field("auto", description="The model's source language, or auto")
    target: Text = Field("", description="The model's target language")
    format: Literal["text", "html"] = Field("text", description="text, or html to keep markup")
    terms: dict[Text, Text] = Field({}, description="Phrases, and the translations they must get")


class Align(BaseModel):
    source: Text = Field(description="A sentence", max_length=MAX_CHARACTERS)
    target: Text | None = Field(None, description="Its translation; by default, the model's")


class Learn(BaseModel):
    source: Text = Field(description="A sentence")
    correction: Text = Field(description="Its translation")


def _json_or_form(model: type[Model]) -> Any:
    """LibreTranslate takes JSON, a form or a query string, and its clients use all three."""

    async def read(request: Request) -> Model:
        try:
            if "json" in request.headers.get("content-type", ""):
                return model.model_validate_json(await request.body())
            async with request.form(max_files=0) as form:
                return model.model_validate({**request.query_params, **form})
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None

    return Depends(read)


def _documented(model: type[BaseModel]) -> Json:
    kinds = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
    content = {kind: {"schema": model.model_json_schema()} for kind in kinds}
    return {"requestBody": {"required": True, "content": content}}


@routes.post("/translate", openapi_extra=_documented(Translate))
def translate(
    request: Request, translator: Served, asked: Annotated[Translate, _json_or_form(Translate)]
) -> Json:
    """Gives `translatedText`, and with the source `auto`, `detectedLanguage`; lists for a list."""
    known = translator.texts.languages
    for wanted, language in zip((asked.source, asked.target), known):
        if wanted not in ("auto", "") and language_distance(wanted, language) == UNRELATED:
            raise DragomanError(f"{wanted} is not supported; the model is {' to '.join(known)}")
    passages: Passages = request.app.state.passages
    texts = [asked.q] if isinstance(asked.q, str) else asked.q
    if asked.format == "html":
        translated = [passages.html(text, asked.terms) for text in texts]
    else:
        translated = passages.texts(texts, asked.terms)
    answer: Json = {"translatedText": translated}
    if asked.source == "auto":
        answer["detectedLanguage"] = list(map(_detected, texts))
    return {name: answer[name][0] for name in answer} if isinstance(asked.q, str) else answer


@routes.post("/align")
def align(translator: Served, asked: Align) -> Json:
    """Gives `text`, `source_tokens`, `target_tokens`, and `links` between their positions."""
    if asked.target is None:
        found = translator.explain(asked.source)
    else:
        source, target = check_pair(asked.source, asked.target)
        found = translator.repair(source, source, target)
    names = ("text", "source_tokens", "target_tokens", "links")
    return {name: getattr(found, name) for name in names}


@routes.post("/learn")
def learn(translator: Served, asked: Learn) -> Json:
    """Needs the token. Teaches a correction, saves it with the model, and gives its `id`."""
    return translator.learn(asked.source, asked.correction)._asdict()


@routes.get("/lessons")
def lessons(translator: Served) -> list[Json]:
    """Needs the token. Gives the corrections that were taught, oldest first."""
    return [lesson._asdict() for lesson in translator.lessons]


@routes.delete("/lessons/{id}")
def unlearn(translator: Served, id: int) -> Json:
    """Needs the token. Takes a correction back."""
    return translator.unlearn(id)._asdict()


@routes.get("/languages")
def languages(translator: Served) -> list[Json]:
    """Gives the `code`, `name` and `targets` of the source language, then of the target."""
    source, target = map(primary_code, translator.texts.languages)
    return [
        {"code": source, "name": english_name(source), "targets": [target]},
        {"code": target, "name": english_name(target), "targets": []},
    ]


@routes.post("/detect", openapi_extra=_documented(Detect))
def detect(asked: Annotated[Detect, _json_or_form(Detect)]) -> list[Json]:
    """Gives a list of one `language`, with its `confidence` in percent."""
    return [_detected(asked.q)]


def _detected(text: str) -> Json:
    found = _identifier().detect(text)
    return {"language": found.language, "confidence": round(100 * found.confidence, 1)}


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.load()
