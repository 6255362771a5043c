"""What a whole training run will take, so that one that cannot fit stops before it starts.

The sizes for each token were measured on the Hansard, with some room to spare.
"""

from collections.abc import Sequence

from dragoman.align.needs import alignment_needs
from dragoman.core.workers import Needs, Workers, require_disk
from dragoman.lm.estimation import estimation_needs
from dragoman.rules.buckets import plan_buckets
from dragoman.text.corpus import Corpus
from dragoman.translator.held_out import MOST_TUNING_TOKENS
from dragoman.translator.material import LINKS
from dragoman.translator.recipe import Recipe
from dragoman.translator.stages import Stages
from dragoman.translator.storage import RULES

_BYTES_PER_WORD, _BYTES_PER_PAIR = 250, 40
_TUNING_BYTES, _PAIRS_FOR_FULL_TUNING = 250 << 20, 40_000  # the held-out slice stops growing there
# For each source token:
_TUNED_MODEL_BYTES = 60  # its language models, which the search reads at random
_MODEL_BYTES = {"phrase": 230, "hiero": 280, "word": 45}
_EXTRACTION_BYTES = 54  # times the longest phrase: pairs on their way to the buckets, and rules
_GAPPED_BYTES = 600  # which cannot spill
_SYMBOL_BYTES = 8  # the vocabulary of bilingual tokens
_TEXT_BYTES = 30  # both sides, their links and their symbols


def require_room(
    sides: Sequence[Corpus], recipe: Recipe, tunes: bool, workers: Workers, stages: Stages
) -> None:
    """Stages that an earlier run has finished need nothing more."""
    source, target = sides
    tokens, model = len(source.tokens), _MODEL_BYTES[recipe.model] * len(source.tokens)
    steps = [estimation_needs(target.word_counts(), recipe.order)]
    if not stages.has_finished(LINKS):
        steps.append(alignment_needs(source, target))
    if not stages.has_finished(RULES):
        steps.append(Needs(0, 0, model))
        if recipe.model != "word":
            steps.append(_extraction_needs(source, recipe, workers))
    if tunes:
        forests = _TUNING_BYTES * min(len(source), _PAIRS_FOR_FULL_TUNING) // _PAIRS_FOR_FULL_TUNING
        steps.append(Needs(0, forests + _TUNED_MODEL_BYTES * min(tokens, MOST_TUNING_TOKENS), 0))
    task_memory, own, disk = map(max, zip(*steps))
    own += _BYTES_PER_WORD * (len(source.vocabulary) + len(target.vocabulary))
    own += _BYTES_PER_PAIR * len(source)
    workers.require("training", task_memory, own=own, disk=disk + _TEXT_BYTES * tokens)
    if stages.folder is not None:
        nearest = next(folder for folder in stages.folder.parents if folder.is_dir())
        require_disk("the model", nearest, model - stages.size())


def _extraction_needs(source: Corpus, recipe: Recipe, workers: Workers) -> Needs:
    own = _SYMBOL_BYTES + _GAPPED_BYTES * (recipe.model == "hiero")
    disk = _EXTRACTION_BYTES * recipe.extraction.longest
    largest_task = int(plan_buckets(source, workers)[1].max())
    return Needs(largest_task, own * len(source.tokens), disk * len(source.tokens))
