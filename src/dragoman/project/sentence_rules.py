"""Where sentences end. The patterns mean the same to Java, so OmegaT can use them too."""

from dragoman.formats.language_codes import primary_code
from dragoman.formats.srx import Rule, RuleSet

_SPACE = r"[\s\u00a0\u202f]"
_WORD_START = r"(?<![\p{L}\p{N}])"
_TAGS = r"(?:</?[a-zA-Z]{1,9}[0-9]{1,9}/?>){0,9}"
_CLOSERS = r"""(?:["'’”“‘»«)\]]|</[a-zA-Z]{1,9}[0-9]{1,9}>|<[a-zA-Z]{1,9}[0-9]{1,9}/>){0,12}"""

# Abbreviations that hardly ever end a sentence, and those that do not when a number follows.
# Before a word in lower case, no full stop ends a sentence.
_ABBREVIATIONS = {
    "en": (
        "mr mrs ms messrs hon rev sen rep gov gen col capt lt sgt st mt",
        "no nos vol fig art sec ch para approx tel "
        "jan feb mar apr jun jul aug sep sept oct nov dec",
    ),
    "de": (
        "hr hrn fr bzw ca vgl ggf evtl inkl exkl zzgl bspw sog st dipl ing med geb gem lt ehem "
        "bzgl insb engl dt mio mrd",
        "nr abs abb art tab bd kap tel str jan feb aug sept okt nov dez",
    ),
    "fr": (
        "mme mmes mlle mgr me pr st ste av bd boul ex",
        "no art chap fig vol env tél janv févr avr juil sept oct nov déc",
    ),
    "es": (
        "sr sra srta sres dra dña lic ing gral sta sto avda av ej EE",
        "núm no art pág págs cap fig vol aprox tel",
    ),
    "it": ("sig sigg dott avv ing arch on es", "art pag fig vol cap tel"),
    "pt": ("sr sra srs dra exmo exma av eng", "art pág fig vol cap tel"),
    "nl": ("dhr mevr mr ir drs ing bijv ca", "nr blz art fig tel"),
    "ru": ("ул им см проф", "стр рис"),
}
_OTHER_RULES = {
    "en": [
        Rule(
            True,
            _WORD_START + r"(?:\p{L}\.){2,4}",
            r"\s(?=(?:The|This|That|It|He|She|We|They|But|Then|There)\s)",
        )
    ],
    "de": [Rule(False, r"(?<![\p{L}\p{N}.,:])\d{1,2}\.(?:\d{1,2}\.)?", _SPACE)],  # ordinals
    "fr": [
        Rule(False, r"[.?!…]", _SPACE + "»"),
        Rule(True, rf"[.?!…]{_SPACE}»", r"\s(?!\s{0,9}\p{Ll})"),
        Rule(False, _WORD_START + r"MM\.", _SPACE),
    ],
}
_COMMON = [
    Rule(False, _WORD_START + r"(?:[Dd]r|[Pp]rof|vs|[Cc]f|e\.g|i\.e)\." + _TAGS, _SPACE),
    Rule(False, _WORD_START + r"pp?\.", _SPACE + r"\d"),
    Rule(False, r"(?<![\p{L}\p{N}°'’])\p{Lu}\.", _SPACE),  # an initial, or the end of U.S.
    Rule(False, _WORD_START + r"\p{Ll}\.(?:\s?\p{Ll}\.)?", _SPACE + r"(?=\p{L}\.)"),  # z. B.
    Rule(False, _WORD_START + r"(?:\p{L}\.\s?){1,3}\p{L}\.", _SPACE),
    Rule(True, r"[.?!…؟۔।։።]" + _CLOSERS, rf"\s(?!\s{{0,20}}{_TAGS}[\p{{Ll}},;])"),
    Rule(True, r"[。！？]{1,9}[」』”’）]{0,9}", "."),
    Rule(True, r"\n", " "),  # an indented line
    Rule(True, r"<br[0-9]{1,9}/?>", "."),
]


def rule_sets(*languages: str) -> list[RuleSet]:
    """The rules of these languages, where there are any, and then the common ones."""
    sets = []
    for code in dict.fromkeys(map(primary_code, languages)):
        if code in _ABBREVIATIONS:
            always, before_number = map(_any_of, _ABBREVIATIONS[code])
            rules = [Rule(False, always, _SPACE), Rule(False, before_number, _SPACE + r"\d")]
            pattern = f"{code.upper()}([-_].*)?"
            sets.append(RuleSet(f"Dragoman {code}", pattern, rules + _OTHER_RULES.get(code, [])))
    return [*sets, RuleSet("Dragoman", ".*", _COMMON)]


def _any_of(abbreviations: str) -> str:
    """Each with or without a capital. Those that are also words, such as `me`, need one."""
    spellings = [
        word.capitalize()
        if word in ("me", "on", "ing", "rep", "gen", "col")
        else f"[{word[0].upper()}{word[0]}]{word[1:]}"
        for word in abbreviations.split()
    ]
    return rf"{_WORD_START}(?:{'|'.join(spellings)})\.{_TAGS}"
