"""Statistical machine translation in Python.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dragoman.core.version import VERSION

if TYPE_CHECKING:
    from dragoman.align.aligner import Aligner as Aligner
    from dragoman.align.alignments import Alignments as Alignments
    from dragoman.align.drawing import AlignedPair as AlignedPair
    from dragoman.align.settings import Decoding as Decoding
    from dragoman.align.settings import Training as Training
    from dragoman.align.symmetrize import symmetrize as symmetrize
    from dragoman.align.training import Trainer as Trainer
    from dragoman.bitext.cleaning import check_pairs as check_pairs
    from dragoman.bitext.mining import mine_pairs as mine_pairs
    from dragoman.bitext.sentences import align_sentences as align_sentences
    from dragoman.consensus.combination import combine as combine
    from dragoman.consensus.combination import learn_voting as learn_voting
    from dragoman.consensus.decision import Decision as Decision
    from dragoman.consensus.selection import choose as choose
    from dragoman.consensus.selection import expected_utilities as expected_utilities
    from dragoman.consensus.voting import Voting as Voting
    from dragoman.core.errors import DragomanError as DragomanError
    from dragoman.core.progress import show_progress as show_progress
    from dragoman.core.weights import Weights as Weights
    from dragoman.decode.decoder import Search as Search
    from dragoman.editor.launch import edit as edit
    from dragoman.editor.launch import serve as serve
    from dragoman.forest.forest import Forest as Forest
    from dragoman.langid.identifier import LanguageIdentifier as LanguageIdentifier
    from dragoman.lm.comparison import compare_smoothers as compare_smoothers
    from dragoman.lm.counts import NgramCounts as NgramCounts
    from dragoman.lm.mixing import mix_models as mix_models
    from dragoman.lm.model import LanguageModel as LanguageModel
    from dragoman.lm.selection import cross_entropy_differences as cross_entropy_differences
    from dragoman.memory.memory import Memory as Memory
    from dragoman.metrics.aer import alignment_quality as alignment_quality
    from dragoman.metrics.evaluation import Evaluation as Evaluation
    from dragoman.metrics.evaluation import compare as compare
    from dragoman.metrics.evaluation import evaluate as evaluate
    from dragoman.neural.recipe import NeuralRecipe as NeuralRecipe
    from dragoman.project.assistant import Assistant as Assistant
    from dragoman.project.project import Project as Project
    from dragoman.project.segment import ConflictError as ConflictError
    from dragoman.project.segmenter import Segmenter as Segmenter
    from dragoman.rules.build import Extraction as Extraction
    from dragoman.search.index import Index as Index
    from dragoman.search.phrase_weights import PhraseWeights as PhraseWeights
    from dragoman.search.settings import Ranker as Ranker
    from dragoman.text.tokenizer import Tokenizer as Tokenizer
    from dragoman.translator.ensemble.training import train_ensemble as train_ensemble
    from dragoman.translator.explanation import Translation as Translation
    from dragoman.translator.moses_export import export_moses as export_moses
    from dragoman.translator.moses_export import extract_moses_tables as extract_moses_tables
    from dragoman.translator.moses_import import import_moses as import_moses
    from dragoman.translator.neural.training import train_rescorer as train_rescorer
    from dragoman.translator.recipe import Recipe as Recipe
    from dragoman.translator.training import train as train
    from dragoman.translator.translator import Translator as Translator
    from dragoman.translator.translator import load as load
    from dragoman.translator.tuning import Objective as Objective

__version__ = VERSION

_HOMES = {
    "AlignedPair": "align.drawing",
    "Aligner": "align.aligner",
    "Alignments": "align.alignments",
    "Assistant": "project.assistant",
    "ConflictError": "project.segment",
    "Decision": "consensus.decision",
    "Decoding": "align.settings",
    "DragomanError": "core.errors",
    "Evaluation": "metrics.evaluation",
    "Extraction": "rules.build",
    "Forest": "forest.forest",
    "Index": "search.index",
    "LanguageIdentifier": "langid.identifier",
    "LanguageModel": "lm.model",
    "Memory": "memory.memory",
    "NeuralRecipe": "neural.recipe",
    "NgramCounts": "lm.counts",
    "Objective": "translator.tuning",
    "PhraseWeights": "search.phrase_weights",
    "Project": "project.project",
    "Ranker": "search.settings",
    "Recipe": "translator.recipe",
    "Search": "decode.decoder",
    "Segmenter": "project.segmenter",
    "Tokenizer": "text.tokenizer",
    "Trainer": "align.training",
    "Training": "align.settings",
    "Translation": "translator.explanation",
    "Translator": "translator.translator",
    "Voting": "consensus.voting",
    "Weights": "core.weights",
    "align_sentences": "bitext.sentences",
    "alignment_quality": "metrics.aer",
    "check_pairs": "bitext.cleaning",
    "choose": "consensus.selection",
    "combine": "consensus.combination",
    "compare": "metrics.evaluation",
    "compare_smoothers": "lm.comparison",
    "cross_entropy_differences": "lm.selection",
    "edit": "editor.launch",
    "evaluate": "metrics.evaluation",
    "expected_utilities": "consensus.selection",
    "export_moses": "translator.moses_export",
    "extract_moses_tables": "translator.moses_export",
    "import_moses": "translator.moses_import",
    "learn_voting": "consensus.combination",
    "load": "translator.translator",
    "mine_pairs": "bitext.mining",
    "mix_models": "lm.mixing",
    "serve": "editor.launch",
    "show_progress": "core.progress",
    "symmetrize": "align.symmetrize",
    "train": "translator.training",
    "train_ensemble": "translator.ensemble.training",
    "train_rescorer": "translator.neural.training",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dragoman' has no attribute {name!r}")
    return getattr(import_module(f"dragoman.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
