"""Rewrite ONNX models with rules.

    model = graft.apply(model, rules=["std.cleanup", "my.rule"])
    graft.apply("big.onnx", output="out.onnx")
    for match in graft.find("Softmax(x)", model): ...

A model is a ModelProto, its bytes, a path, or a `Host` over an IR of your own. `graft.fx` is such a
host for torch.fx. Every call releases the GIL while it works.
"""

import importlib
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, TypedDict, TypeVar, Unpack, overload

from graft import _host, _native, _reports
from graft._host import Dim, DType, Value
from graft._native import Provenance, Record, Tensor
from graft._reports import (
    Diagnostic,
    Error,
    Explanation,
    Location,
    Match,
    Matches,
    Miss,
    Note,
    Outcome,
    Reason,
    RuleWarning,
    Verdict,
)
from graft.host import Dialect, Host

__all__ = [
    "DType",
    "Diagnostic",
    "Dialect",
    "Dim",
    "Error",
    "Explanation",
    "Host",
    "Location",
    "Match",
    "Matches",
    "Miss",
    "Note",
    "Operator",
    "Outcome",
    "Pack",
    "Provenance",
    "Reason",
    "Record",
    "Result",
    "RuleWarning",
    "Tensor",
    "Value",
    "Verdict",
    "apply",
    "check_host",
    "draw",
    "explain",
    "find",
    "run",
    "show",
    "test",
    "verify",
]
__version__ = _native.version


class _Message(Protocol):
    """What graft needs of a ModelProto."""

    def SerializeToString(self) -> bytes: ...
    @classmethod
    def FromString(cls, data: bytes, /) -> Self: ...


_M = TypeVar("_M", bound=_Message)
_Path = str | os.PathLike[str]
_Bytes = bytes | bytearray | memoryview
_H = TypeVar("_H", bound=Host)
_Model = _Message | _Bytes | _Path | Host


class _PackOptions(TypedDict, total=False):
    params: Mapping[str, Any]
    externs: Mapping[str, Callable[..., Any]]
    search_path: _Path | Iterable[_Path]
    dialect: Dialect | None


_Names = str | Iterable[str]
_Feed = _Path | Mapping[str, Any]


class _ExplainOptions(_PackOptions, total=False):
    """The library's table of options decides which keywords there are. This gives them types."""

    inputs: _Names
    outputs: _Names
    add_output: _Names
    input_shape: Mapping[str, Sequence[int | str | None]] | _Names
    dim: Mapping[str, int | str] | _Names
    input_value: Mapping[str, Any] | _Names
    freeze_initializers: bool
    rename: Mapping[str, str] | _Names
    opset: int | None
    target: _Path | None
    disable: _Names
    only: _Names
    exclude: _Names


class _RunOptions(_ExplainOptions, total=False):
    data_file: str | None
    max_rewrites: int | None
    require: _Names
    check: bool
    feed: _Feed | Iterable[_Feed]
    runtime: Callable[[bytes, dict[str, Tensor]], Iterable[Any]] | None
    stats: bool


class _ApplyOptions(_RunOptions, total=False):
    provenance: _Path | None


class _ShowOptions(TypedDict, total=False):
    nodes: bool
    around: str | None
    depth: int | None
    dot: bool


class Operator(str):
    """An operator as the value of a param: `Operator("com.microsoft.Gelu")`."""

    __slots__ = ()


class Pack:
    """Compiled rules. Immutable, and safe to use from many threads at once."""

    def __init__(self, text: str, name: str = "<string>", **options: Unpack[_PackOptions]) -> None:
        """Compiles rule text. `name` stands for its file in reports."""
        self._compiled = _native.compile(_rules([], **options), os.fsencode(name), text)
        _warn(_reports.diagnostics_from(self._compiled.warnings))

    @classmethod
    def load(cls, path_or_name: _Path, **options: Unpack[_PackOptions]) -> Self:
        """Compiles a file, a folder or a dotted name such as "std.cleanup"."""
        pack = cls.__new__(cls)
        pack._compiled = _native.compile(_rules([], **options), os.fsencode(path_or_name), None)
        _warn(_reports.diagnostics_from(pack._compiled.warnings))
        return pack

    @property
    def name(self) -> str:
        return self._compiled.name

    @property
    def rule_names(self) -> list[str]:
        return self._compiled.rule_names

    def __repr__(self) -> str:
        return f"<graft.Pack {self.name}>"


_Packs = Pack | _Path | Iterable[Pack | _Path]


@dataclass(frozen=True)
class Result:
    """What `run` did. `finished` is false if `max_rewrites` stopped it."""

    model: Any = field(repr=False)
    firings: dict[str, int]
    finished: bool
    warnings: list[Diagnostic]
    provenance: Provenance | None
    statistics: dict[str, Any] | None = None

    @property
    def rewrites(self) -> int:
        return sum(self.firings.values())


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Pack | Mapping) else list(given)


def _literal(value: Any) -> str:
    """As it is written in a rule."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, DType | Operator | float):
        return str(value)
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def _pack_name(given: _Path) -> bytes:
    if isinstance(given, str) and "{" in given and not os.path.exists(given):
        raise ValueError("rules takes files, folders and dotted names; for text, use Pack(text)")
    return os.fsencode(given)


def _rules(
    packs: _Packs,
    params: Mapping[str, Any] | None = None,
    externs: Mapping[str, Callable[..., Any]] | None = None,
    search_path: _Path | Iterable[_Path] = (),
    dialect: Dialect | None = None,
    **others: object,
) -> _host.Rules:
    if others:
        raise TypeError(f"unexpected keyword argument {next(iter(others))!r}")
    return _host.Rules(
        [
            each._compiled if isinstance(each, Pack) else _pack_name(each)
            for each in _several(packs)
        ],
        [os.fsencode(folder) for folder in _several(search_path)],
        [f"{name}={_literal(value)}" for name, value in (params or {}).items()],
        dict(externs or {}),
        dialect,
    )


def _split(
    model: _Model, packs: _Packs, options: Mapping[str, Any]
) -> tuple[_host.Rules, dict[str, Any]]:
    """The packs with their options, and the options of the job."""
    job = dict(options)
    own = {name: job.pop(name) for name in _PackOptions.__annotations__ if name in job}
    return _rules_for(model, packs, own), job


def _rules_for(model: _Model, packs: _Packs, options: Mapping[str, Any]) -> _host.Rules:
    if "dialect" in options:
        raise TypeError("the model decides the dialect")
    return _rules(packs, **options, dialect=model.dialect if isinstance(model, Host) else None)


def _source(model: _Model) -> _host.Source:
    if isinstance(model, Host):
        return _host.Source(host=model)
    if isinstance(model, str | os.PathLike):
        return _host.Source(path=os.fsencode(model))
    if isinstance(model, bytes | bytearray | memoryview):
        return _host.Source(data=bytes(model))
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a ModelProto, bytes or a path, not {type(model).__name__}")
    return _host.Source(data=model.SerializeToString())


def _text(name: str, given: object) -> str:
    """The native module's own error would print all its arguments, a whole model among them."""
    if not isinstance(given, str):
        raise TypeError(f"the {name} must be a string, not {type(given).__name__}")
    return given


def _counted(name: str, number: int | None) -> int | None:
    if number is not None and not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {type(number).__name__}")
    if number is not None and number < 0:
        raise ValueError(f"{name} must be 0 or more, not {number}")
    return number


def _warn(diagnostics: list[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        if diagnostic.severity != "note":
            warnings.warn(str(diagnostic), RuleWarning, stacklevel=3)


def run(
    model: _Model,
    rules: _Packs = _native.default_pack,
    *,
    output: _Path | None = None,
    provenance: _Path | bool | None = None,
    **options: Unpack[_RunOptions],
) -> Result:
    """As `apply`, with counts and warnings. `provenance=True` keeps it in the result."""
    packs, job = _split(model, rules, options)
    files = {"output": output, "provenance": None if isinstance(provenance, bool) else provenance}
    job |= {name: path for name, path in files.items() if path is not None}
    feeds, runtime = _several(job.get("feed") or ()), job.pop("runtime", None)
    job["feed"] = [feed for feed in feeds if not isinstance(feed, Mapping)]
    arrays = [feed for feed in feeds if isinstance(feed, Mapping)]
    data, firings, finished, found, history, statistics = _native.apply(
        _source(model), packs, job, provenance is True, arrays, runtime
    )
    parse = getattr(model, "FromString", None)
    rewritten = parse(data) if parse and data is not None else data
    diagnostics = _reports.diagnostics_from(found)
    return Result(
        model if isinstance(model, Host) else rewritten,
        firings,
        finished,
        diagnostics,
        history,
        json.loads(statistics or "null"),
    )


@overload
def apply(
    model: _Model, rules: _Packs = ..., *, output: _Path, **options: Unpack[_ApplyOptions]
) -> None: ...
@overload
def apply(
    model: _Bytes | _Path, rules: _Packs = ..., **options: Unpack[_ApplyOptions]
) -> bytes: ...
@overload
def apply(model: _H, rules: _Packs, **options: Unpack[_ApplyOptions]) -> _H: ...
@overload
def apply(model: _M, rules: _Packs = ..., **options: Unpack[_ApplyOptions]) -> _M: ...
def apply(model: _Model, rules: _Packs = _native.default_pack, **options: Any) -> Any:
    """Runs the packs in order.

    With `output`, it writes that file. Otherwise it returns a new ModelProto for a ModelProto, and
    bytes for bytes or a path. A host is edited in place, and returned.
    """
    if options.get("provenance") is True:
        raise TypeError("apply takes a path for provenance; run(..., provenance=True) returns it")
    result = run(model, rules, **options)
    _warn(result.warnings)
    return result.model


def find(
    pattern: str,
    model: _Model,
    rules: _Packs = (),
    *,
    limit: int | None = None,
    **options: Unpack[_PackOptions],
) -> Matches:
    """Each node at which the pattern matches. It may use the definitions of `rules`."""
    source, packs = _source(model), _rules_for(model, rules, options)
    text, count = _text("pattern", pattern), _counted("limit", limit)
    return _reports.matches_from(*_native.find(text, source, packs, count, Matches.DRAWN))


def draw(
    pattern: str,
    model: _Model,
    rules: _Packs = (),
    *,
    limit: int | None = None,
    **options: Unpack[_PackOptions],
) -> str:
    """As `find`, as a picture for Graphviz."""
    source, packs = _source(model), _rules_for(model, rules, options)
    return _native.find(_text("pattern", pattern), source, packs, _counted("limit", limit), None)[1]


def explain(
    rule: str,
    model: _Model,
    rules: _Packs = _native.default_pack,
    *,
    at: str | None = None,
    limit: int = 3,
    **options: Unpack[_ExplainOptions],
) -> Explanation:
    """Where one of the packs' rules fires, and its nearest misses."""
    reports = _native.explain(
        _text("rule", rule),
        _source(model),
        *_split(model, rules, options),
        None if at is None else at.encode(errors="surrogateescape"),
        _counted("limit", limit) or 0,
    )
    return _reports.explanation_from(*reports)


def show(model: _Model, **options: Unpack[_ShowOptions]) -> str:
    """Inputs, outputs, opsets, operator counts and sizes; or else the nodes, listed or drawn."""
    return _native.show(_source(model), dict(options))


def test(rules: _Packs, **options: Unpack[_PackOptions]) -> list[Outcome]:
    """Runs the packs' tests. With `dialect`, its own `compute` and `define`s give the values."""
    return [
        Outcome(name, passed, _reports.diagnostics_from(found))
        for name, passed, found in _native.test(_rules(rules, **options))
    ]


def verify(rules: _Packs, *, seed: int = 0, **options: Unpack[_PackOptions]) -> list[Verdict]:
    """Looks for a counterexample to each of the packs' own rules."""
    return [Verdict(*fields) for fields in _native.verify(_rules(rules, **options), seed)]


def check_host(
    make: Callable[[], Host], rules: Pack | _Path, **options: Unpack[_PackOptions]
) -> list[str]:
    """What is wrong with an adapter. `make` gives one over a new copy of a small program on which
    the pack fires. After each rewrite, what it describes must be what the engine has."""
    return _native.check_host(make, _rules_for(make(), rules, options))


def __getattr__(name: str) -> Any:
    """`graft.fx` imports PyTorch, so it waits until it is asked for."""
    if name != "fx":
        raise AttributeError(f"module 'graft' has no attribute {name!r}")
    return importlib.import_module("graft.fx")
