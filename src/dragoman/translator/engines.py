"""What can do a translator's searching, and how to reach the `Decoder` inside each."""

from dataclasses import replace
from typing import TypeAlias

from dragoman.core.errors import DragomanError
from dragoman.decode.decoder import Decoder
from dragoman.translator.ensemble.ensemble import Ensemble
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.neural.rescorer import Rescorer

Engine: TypeAlias = Decoder | Ensemble | NeuralDecoder | Rescorer

_NAMES = {Ensemble: "an ensemble", NeuralDecoder: "a neural model", Rescorer: "a rescored model"}


def first_decoder(engine: Engine, task: str = "do this") -> Decoder:
    """The one that prepares text, takes lessons and completes prefixes."""
    if isinstance(engine, Ensemble):
        return engine.members[0].decoder
    return engine.decoder if isinstance(engine, Rescorer) else only_decoder(engine, task)


def with_first_decoder(engine: Engine, decoder: Decoder) -> Engine:
    if isinstance(engine, Ensemble):
        first, *others = engine.members
        return replace(engine, members=(replace(first, decoder=decoder), *others))
    return replace(engine, decoder=decoder) if isinstance(engine, Rescorer) else decoder


def only_decoder(engine: Engine, task: str) -> Decoder:
    """Refuse the other kinds."""
    if not isinstance(engine, Decoder):
        raise DragomanError(f"{_NAMES[type(engine)]} cannot {task}; use a single phrase model")
    return engine
