"""A parser's parts in a model file, and the loaded parsers that pickles refer to."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Protocol, TypeVar
from weakref import WeakValueDictionary

from fastparse import registry
from fastparse.core import modelfile
from fastparse.core.errors import ModelError
from fastparse.core.modelfile import ModelFile
from fastparse.core.own_words import OwnWords
from fastparse.core.settings import Settings
from fastparse.parser.model import TreeModel
from fastparse.words.pipeline import Pipeline

M = TypeVar("M", bound=TreeModel[Any])


class _Loaded(Protocol):
    @property
    def origin(self) -> str | None: ...
    @property
    def checksum(self) -> int | None: ...


_loaded: WeakValueDictionary[tuple[str | None, int | None], _Loaded] = WeakValueDictionary()


def encode(info: dict[str, Any], pipeline: Pipeline, model: TreeModel[Any]) -> bytes:
    if pipeline.own.words:
        info = info | {"words": asdict(pipeline.own.words)}
    return modelfile.encode(info, {"model": model, **pipeline.parts()})


def kind_of(file: ModelFile) -> str:
    if (kind := str(file.info.get("kind"))) == "loglinear":
        raise ModelError("not a parser; open it with fastparse.loglinear.LogLinearModel.load")
    if kind not in registry.KINDS:
        raise ModelError(f"this fastparse has no model of kind {kind!r}; upgrade it")
    return kind


def read_model(file: ModelFile, model_class: type[M], settings: Settings) -> M:
    for name, value in model_class.added_parts.items():
        file.supply(f"model.{name}", value)
    return file.read("model", model_class, settings=settings)


def read_parts(file: ModelFile, model_class: type[M]) -> tuple[Pipeline, M]:
    try:
        settings = model_class.Settings.parse(dict(file.info["settings"]))
        words = OwnWords.from_stored(file.info.pop("words")) if "words" in file.info else None
    except (ValueError, LookupError, TypeError):
        raise ModelError("the model is corrupt: its settings are wrong") from None
    pipeline, model = Pipeline.read(file), read_model(file, model_class, settings)
    model.verify(len(pipeline.tagger.upos.spans))
    return pipeline.with_words(words) if words else pipeline, model


def remember(parser: _Loaded) -> None:
    _loaded[parser.origin, parser.checksum] = parser


def find_loaded(load: Callable[[str], _Loaded], origin: str, checksum: int) -> _Loaded:
    """A parser that was loaded travels between processes as its name and checksum."""
    advice = (
        "a pickled parser needs the same model in the same place on every machine; "
        "to send the model itself, pickle fastparse.parser.from_bytes(parser.to_bytes())"
    )
    try:
        parser = _loaded.get((origin, checksum)) or load(registry.on_this_machine(origin))
    except ModelError as error:
        raise ModelError(f"{error}; {advice}") from None
    if parser.checksum != checksum:
        raise ModelError(f"{origin}: not the model that was pickled; {advice}")
    return parser
