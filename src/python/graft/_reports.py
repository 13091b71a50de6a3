"""Errors, matches and explanations, from the JSON that the library writes."""

import html
import json
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Location:
    """Lines and columns count from 1, and the end is one past the range. Line 0 is no place."""

    file: str
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0


@dataclass(frozen=True)
class Note:
    message: str
    location: Location | None


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    message: str
    location: Location | None
    label: str
    notes: list[Note]
    rendered: str

    def __str__(self) -> str:
        return self.rendered


class Error(Exception):
    """A fault in the rules or the model. Its text is the whole report."""

    diagnostics: list[Diagnostic]


class RuleWarning(UserWarning):
    """A likely mistake in a rule."""


@dataclass(frozen=True)
class Match:
    """The first way in which a pattern matches at `node`. `match["x"]` is a binding."""

    node: str
    target: str
    nodes: list[str]
    bindings: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.bindings[name]


class Matches(list[Match]):
    """A notebook shows the first few as a picture, if Graphviz is installed."""

    DRAWN = 6
    _dot = ""

    def _repr_svg_(self) -> str | None:
        if not self or not (dot := shutil.which("dot")):
            return None
        drawn = subprocess.run([dot, "-Tsvg"], input=self._dot.encode(), capture_output=True)
        return drawn.stdout.decode() or None


@dataclass(frozen=True)
class Outcome:
    """Of one test."""

    name: str
    passed: bool
    diagnostics: list[Diagnostic]


@dataclass(frozen=True)
class Verdict:
    """`verdict` is "holds", "wrong" or "unreached". Its `str` is what `graft verify` prints."""

    rule: str
    verdict: str
    instances: int
    counterexample: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Use:
    """One use of a named pattern."""

    pattern: str
    location: Location | None


@dataclass(frozen=True)
class Reason:
    message: str
    location: Location | None
    uses: list[Use]
    alternative: str


@dataclass(frozen=True)
class Miss:
    """Nodes at which a rule fails alike. Each obstacle has a reason for every alternative."""

    nodes: list[str]
    target: str
    obstacles: list[list[Reason]]
    is_complete: bool
    note: str


@dataclass(frozen=True)
class Explanation:
    """Its `str` is what `graft explain` prints."""

    rule: str
    location: Location | None
    fired: list[str]
    missed: int
    kinds: int
    misses: list[Miss]
    notes: list[str]
    text: str

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        """The report, with the part of each line of the rule that is underlined also marked."""
        lines = [html.escape(line) for line in self.text.split("\n")]
        plain = self.text.split("\n")
        for i, line in enumerate(plain[1:]):
            if found := re.match(r" *\| *?(\^+)", line):
                parts = (
                    plain[i][: found.start(1)],
                    plain[i][slice(*found.span(1))],
                    plain[i][found.end(1) :],
                )
                lines[i] = "{}<mark>{}</mark>{}".format(*map(html.escape, parts))
        return "<pre>" + "\n".join(lines) + "</pre>"


def _parse(text: str) -> Any:
    """A byte that is not UTF-8 arrives as NUL and two digits, and becomes a surrogate."""

    def restore(escape: re.Match[str]) -> str:
        byte = escape[1]
        return escape[0] if byte is None else "\\u0000" if byte == "00" else "\\udc" + byte

    return json.loads(re.sub(r"\\\\|\\u0000(..)", restore, text))


def _placed(fields: dict[str, Any], /, **parsed: Any) -> dict[str, Any]:
    place = fields["location"]
    return {**fields, "location": place and Location(**place), **parsed}


def diagnostics_from(text: str) -> list[Diagnostic]:
    return [
        Diagnostic(**_placed(each, notes=[Note(**_placed(note)) for note in each["notes"]]))
        for each in (json.loads(text) if text else [])
    ]


def error_from(report: str, diagnostics: str) -> Error:
    error = Error(report.removesuffix("\n"))
    error.diagnostics = diagnostics_from(diagnostics)
    return error


def matches_from(text: str, dot: str) -> Matches:
    matches = Matches(Match(**each) for each in _parse(text))
    matches._dot = dot
    return matches


def explanation_from(data: str, text: str) -> Explanation:
    def reason(fields: dict[str, Any]) -> Reason:
        return Reason(**_placed(fields, uses=[Use(**_placed(use)) for use in fields["uses"]]))

    def miss(fields: dict[str, Any]) -> Miss:
        obstacles = [list(map(reason, reasons)) for reasons in fields.pop("obstacles")]
        return Miss(**fields, obstacles=obstacles)

    whole = _parse(data)
    return Explanation(**_placed(whole, misses=list(map(miss, whole["misses"])), text=text))
