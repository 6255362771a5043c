"""Words that the stemmed score ignores, and words that negate."""

# English has the list of Lucene, as in OmegaT 6. The others are model-written to be like it:
# articles, and the commonest conjunctions, prepositions and forms of "to be".
STOP_WORDS = {
    "en": "a an and are as at be but by for if in into is it no not of on or such that the their "
    "then there these they this to was will with",
    "de": "der die das den dem des ein eine einen einem einer eines und oder aber als wenn dass "
    "in im an am auf aus bei mit nach von vom zu zum zur für ist sind war wird es nicht",
    "fr": "le la les l un une des du de d au aux et ou mais si que qu à en dans par pour sur avec "
    "est sont était ce cette ces c il se s ne n pas",
    "es": "el la los las lo un una unos unas y o pero si que a al de del en por para con es son "
    "era este esta se no",
    "it": "il lo la i gli le l un uno una e o ma se che a al alla di del della da in nel per con "
    "su è sono era questo questa si non",
    "pt": "o a os as um uma e ou mas se que ao de do da dos das em no na por para com é são era "
    "este esta não",
    "nl": "de het een en of maar als dat in op aan bij met van te voor is zijn was dit deze er "
    "niet",
}

NEGATIONS = {
    "en": "no not never none nothing nobody nowhere neither nor without cannot",
    "de": "nicht nichts nie niemals niemand kein keine keinen keinem keiner keines weder ohne",
    "fr": "ne n pas jamais rien aucun aucune ni sans non",
    "es": "no nunca jamás nada nadie ningún ninguna ninguno ni sin tampoco",
    "it": "non mai niente nulla nessuno nessuna nessun né senza",
    "pt": "não nunca jamais nada ninguém nenhum nenhuma nem sem",
    "nl": "niet nooit niets niemand geen noch zonder",
    "da": "ikke aldrig ingen intet uden",
    "sv": "inte aldrig ingen inget inga utan",
    "pl": "nie nigdy nic nikt żaden żadna ani bez",
    "ru": "не нет ни никогда ничего никто без нельзя",
}
