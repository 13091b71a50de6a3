#!/usr/bin/env python3
"""Write a fuzzer's first inputs, and for rules a dictionary of the language's words.

seeds.py rules|model|provenance FOLDER [GRAFT]

The inputs go in FOLDER/corpus. Histories are made by the command GRAFT. PYTHONPATH must hold
tests/runtime.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnx.parser

from random_models.generator import generate

ROOT = Path(__file__).resolve().parents[2]
LARGEST = 4096
SYMBOLS = "** // == != <= >= @promote( **_ *_ ?: -> ~ $op( [-1] [] 1e308 9223372036854775807"


def rule_files() -> list[Path]:
    return sorted([*ROOT.glob("stdlib_rules/**/*.rule"), *ROOT.glob("tests/engine/scripts/*.rule")])


def with_needs(piece: str, declared: dict[str, str]) -> str:
    """The piece, after the declarations that it names."""
    pieces = [piece]
    for text in pieces:
        named = (declared.get(word) for word in re.findall(r"\w+", text))
        pieces.extend(dict.fromkeys(need for need in named if need and need not in pieces))
    return "".join(reversed(pieces))


def rules() -> Iterator[bytes]:
    """Each test with the rule before it, and a few operator declarations."""
    packs = [
        re.split(r"^(?=[a-z@])", re.sub(r"#.*|\n +", " ", pack), flags=re.MULTILINE)
        for path in rule_files()
        for pack in path.read_text().split("\n# ---")
    ]
    declarations = [
        {
            name[1]: piece
            for piece in pack
            if (name := re.match(r"(?:fn|pattern|param) (\w+)", piece))
        }
        for pack in packs
    ]
    everywhere = {name: text for own in declarations for name, text in own.items() if len(name) > 4}
    for pack, own in zip(packs, declarations, strict=True):
        rule = ""
        for number, piece in enumerate(pack):
            if piece.startswith(("rule", "stage")):
                rule = piece
            elif piece.startswith("test"):
                yield with_needs(rule + piece, everywhere | own).encode()
            elif number % 20 == 1:
                yield piece.encode()
        yield "".join(pack).encode()


def traps() -> Iterator[onnx.ModelProto]:
    for path in sorted(ROOT.glob("tests/runtime/traps/*.onnxtxt")):
        yield onnx.parser.parse_model(path.read_text())


def models() -> Iterator[bytes]:
    """Traps, random graphs and ONNX's operator cases, whose constant inputs reach the kernels."""
    yield from (trap.SerializeToString() for trap in traps())
    yield from (generate(seed).model.SerializeToString() for seed in range(1000))
    for case in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
        model = onnx.load(case / "model.onnx")
        inputs = list(model.graph.input)
        if not all(value.type.HasField("tensor_type") for value in inputs):
            yield model.SerializeToString()
            continue
        for number, value in reversed(list(enumerate(inputs))):
            if number == 0:
                yield model.SerializeToString()
            tensor = onnx.load_tensor(case / f"test_data_set_0/input_{number}.pb")
            tensor.name = value.name
            model.graph.initializer.append(tensor)
            del model.graph.input[number]
        yield model.SerializeToString()


def histories(graft: str) -> Iterator[bytes]:
    with TemporaryDirectory() as folder:
        model, history = Path(folder, "model.onnx"), Path(folder, "history.json")
        for trap in traps():
            onnx.save(trap, model)
            command = [graft, "apply", str(model), "-o", str(model), "--provenance", str(history)]
            subprocess.run(command, check=True, capture_output=True)
            yield history.read_bytes()


def dictionary() -> str:
    sources = [*ROOT.glob("grammar/*.hpp"), ROOT / "src/program/expressions.hpp"]
    words = {word for path in sources for word in re.findall(r'"(\w+)"', path.read_text())}
    for path in rule_files():
        words.update(re.findall(r"\b[A-Z]\w+\(|\b\w+=|\b[fiu]\d+\[", path.read_text()))
    return "".join(f'"{word}"\n' for word in sorted(words) + SYMBOLS.split())


def main(target: str, folder: str, graft: str = "graft") -> None:
    seeds = {"rules": rules(), "model": models(), "provenance": histories(graft)}[target]
    corpus = Path(folder, "corpus")
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        if len(seed) <= LARGEST:
            (corpus / f"seed-{number}").write_bytes(seed)
    if target == "rules":
        Path(folder, "dictionary").write_text(dictionary())


if __name__ == "__main__":
    main(*sys.argv[1:])
