"""Writes docs/reference.md from the commands' help and the functions' docstrings."""

import inspect
import re
from pathlib import Path

import xylograph
from xylograph.cli.app import app

PAGE = Path(__file__).parents[1] / "docs/reference.md"
HEAD = """# Reference

`scripts/write_reference.py` writes this page. A stage's flag is also a key of its recipe and of its function:
`--vocab-size` is `vocab_size`. `...` marks one that takes several values.

"""


def described(function):
    parameters = [
        each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()
    ]
    return f"* `xylograph.{function.__name__}{inspect.Signature(parameters)}`: {function.__doc__}\n"


def reference():
    commands = app.generate_docs()
    commands = re.sub(
        r" (?:STR|PATH|INT|CHOICE)(?=[.`])|\* `RECIPE`: *\n", "", commands[commands.index("## xylograph ") :]
    )
    commands = re.sub(r"\n{3,}", "\n\n", re.sub(r"\*\*(Arguments|Parameters)\*\*:\n", "", commands))
    commands = re.sub(r"(?m)^(\* .*\n)\n(?=\* )", r"\1", commands)
    functions = filter(inspect.isfunction, (getattr(xylograph, name) for name in xylograph.__all__))
    return f"{HEAD}{commands.strip()}\n\n## Python\n\n{''.join(map(described, functions))}"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
