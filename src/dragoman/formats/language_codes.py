"""How files and users name languages."""

_ENGLISH_NAMES = {
    "arabic": "ar",
    "chinese": "zh",
    "czech": "cs",
    "danish": "da",
    "dutch": "nl",
    "english": "en",
    "french": "fr",
    "german": "de",
    "italian": "it",
    "japanese": "ja",
    "korean": "ko",
    "polish": "pl",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
    "swedish": "sv",
    "turkish": "tr",
}


def primary_code(language: str) -> str:
    """
    >>> primary_code("pt_BR"), primary_code("French")
    ('pt', 'fr')
    """
    code = language.strip().lower().replace("_", "-").partition("-")[0]
    return _ENGLISH_NAMES.get(code, code)


def english_name(code: str) -> str:
    """Of a primary code; the code itself, for a less common language."""
    return next((name.title() for name, known in _ENGLISH_NAMES.items() if known == code), code)
