"""What passes between Python and the native module."""

import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from graft._native import CompiledPack
    from graft.host import Dialect, Host


class DType(str):
    """An element type, by the name that rules use: `DType("f32")`."""

    __slots__ = ()


@dataclass(frozen=True)
class Dim:
    """A size that is fixed only when the model runs."""

    text: str
    _handle: object = field(repr=False, compare=False)


@dataclass(frozen=True)
class Value:
    """A value of the graph that is no constant. What is unknown about it is None."""

    name: str
    dtype: DType | None
    shape: tuple[int | Dim | None, ...] | None
    _handle: object = field(repr=False, compare=False)


class Source(NamedTuple):
    path: bytes = b""
    data: bytes | None = None
    host: "Host | None" = None


class Rules(NamedTuple):
    packs: "list[bytes | CompiledPack]"
    search_path: list[bytes]
    definitions: list[str]
    externs: dict[str, Callable[..., Any]]
    dialect: "Dialect | None"


def is_interruptible() -> bool:
    """Whether Ctrl-C would raise KeyboardInterrupt in this thread."""
    return (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
