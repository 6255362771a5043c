"""From a trained translator and a neural one to a tuned rescorer."""

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.parallel import Pairs
from dragoman.translator.engines import only_decoder
from dragoman.translator.ensemble.training import load_matching, tuned_and_saved
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.neural.rescorer import CANDIDATES, Rescorer
from dragoman.translator.storage import check_destination
from dragoman.translator.translator import Translator
from dragoman.translator.tuning import Objective


def train_rescorer(
    model: Translator | StrPath,
    neural: Translator | StrPath,
    dev: Pairs | None,
    *,
    output: StrPath | None = None,
    candidates: int = CANDIDATES,
    tune: Objective = Objective(),  # noqa: B008 - it is immutable
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Translator:
    """Make a translator in which `neural` rescores the best translations of `model`.

    Args:
        model: A phrase, hierarchical or word model, or its folder. Its lessons are left behind.
        neural: A neural model of the same languages, or its folder.
        dev: Text that neither was trained on, in the forms that `train` takes. None tunes nothing.
        output: A folder to save the result in, with copies of both models.
        candidates: How many translations of a sentence are rescored.
    """
    if output is not None:
        check_destination(output)
    first, second = load_matching([model, neural])
    if not isinstance(second.decoder, NeuralDecoder):
        raise DragomanError(
            "the second model is not neural; give a phrase model, then a neural one"
        )
    decoder = only_decoder(first.decoder, "be rescored")
    translator = Translator(first.texts, Rescorer(decoder, second.decoder, candidates=candidates))
    return tuned_and_saved(translator, dev, tune, output, encoding, threads)
