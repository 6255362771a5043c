"""What the tokeniser knows of particular languages. Any other language gets the common rules."""

from typing import NamedTuple

from dragoman.formats.language_codes import primary_code


class Conventions(NamedTuple):
    abbreviations: str = ""  # keep their full stop, in any letter case
    elision: str = ""  # a pattern for what may stand before an apostrophe, as a word of its own
    clitic: str = ""  # a pattern for an ending that is a word of its own


COMMON_ABBREVIATIONS = "dr prof etc vs cf pp"

_CONVENTIONS = {
    "en": Conventions(
        "mr mrs ms messrs hon rev sen gov gen col capt lt sgt st mt jr sr inc ltd co corp dept "
        "approx fig vol jan feb aug sept oct nov dec",
        clitic="n't|'(?:s|re|ve|ll|d|m)",
    ),
    "fr": Conventions(
        "mm mme mlle mgr st ste av bd boul chap fig env tél janv févr juil oct nov déc",
        elision="[cçdjlmnst]|qu|jusqu|lorsqu|puisqu|quoiqu|quelqu|presqu",
    ),
    "it": Conventions("sig sigg dott avv ing on pag ecc art", elision=r"\p{L}{1,12}"),
    "ca": Conventions("sr sra dra pàg núm", elision="[dlmnst]"),
    "de": Conventions("hr fr nr str bzw ca usw vgl ggf evtl inkl abs abb bspw sog mio mrd st"),
    "es": Conventions("sr sra srta sres dra ud uds vd pág núm art aprox avda"),
    "pt": Conventions("sr sra srs dra exmo exma pág art av"),
    "nl": Conventions("dhr mevr mr ir drs bijv blz nr enz ca"),
    "da": Conventions("hr fru nr ca osv dvs jf mio mia"),
    "ru": Conventions("г гг ул им стр см др тыс млн млрд руб"),
}


def conventions(language: str) -> Conventions:
    """For a code such as `fr`, `FR-CA` or `pt_BR`."""
    return _CONVENTIONS.get(primary_code(language), Conventions())
