"""Every ranking model, measured on the same judged queries."""

import logging
from collections.abc import Mapping

from dragoman.core.errors import DragomanError
from dragoman.search.index import Index
from dragoman.search.settings import FEEDBACK_DOCUMENTS, Model, Ranker
from dragoman.search.trec import Judgements, Measures, evaluate, run_id

_RANKERS = {
    **{str(model): Ranker(model) for model in Model if model != Model.COMBINED},
    "bm25, feedback": Ranker(Model.BM25, FEEDBACK_DOCUMENTS),
    "combined, no feedback": Ranker(feedback=0),
    "combined": Ranker(),
}
_LEARNED = ("dependence", "combined, no feedback", "combined")

log = logging.getLogger(__name__)


def compare_models(
    index: Index, queries: Mapping[str, str], judgements: Judgements
) -> dict[str, Measures]:
    """The measures of each model. Learned weights are measured by cross-validation."""
    judged = {name: text for name, text in queries.items() if run_id(name) in judgements}
    results = {
        name: evaluate(index.run(judged, ranker=ranker), judgements)
        for name, ranker in _RANKERS.items()
    }
    try:
        for name in _LEARNED:
            run = index.cross_validate(judged, judgements, ranker=_RANKERS[name])
            results[f"{name}, learned weights"] = evaluate(run, judgements)
    except DragomanError as error:
        log.warning("Cannot learn phrase weights: %s", error)
    return results
