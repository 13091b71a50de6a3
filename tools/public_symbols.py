"""public_symbols.py FOLDER: prints a version script that exports what its headers declare."""

import re
import sys
from pathlib import Path


def patterns(header: str) -> set[str]:
    """A declaration of the namespace itself starts in the first column."""
    found = set()
    namespace = "graft"
    for line in header.splitlines():
        if opened := re.match(r"namespace ([\w:]+) \{", line):
            namespace = opened[1]
        elif defined := re.match(r"(?:class|struct) (\w+)[^;]*$", line):
            name = f"{namespace}::{defined[1]}"
            found |= {f"{name}::*", f"typeinfo*for?{name}", f"vtable?for?{name}"}
        elif function := re.match(r"(?!using|template)\w[^=(]*?(\w+)\(", line):
            # After the name come its parameters, or a tag such as [abi:cxx11].
            found |= {f"{namespace}::{function[1]}[^a-zA-Z0-9_]*"}
        elif friend := re.match(r" +friend \w+ (\w+)\(", line):
            found |= {f"{namespace}::{friend[1]}[^a-zA-Z0-9_]*"}
    return found


def main() -> None:
    headers = Path(sys.argv[1]).rglob("*.hpp")
    names = sorted({each for path in headers for each in patterns(path.read_text())})
    print(
        '{ global: extern "C++" {', *(f"  {name};" for name in names), "}; local: *; };", sep="\n"
    )


if __name__ == "__main__":
    main()
