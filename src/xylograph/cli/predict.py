import sys
from typing import Annotated

from cyclopts import Parameter

import xylograph
from xylograph.cli.flags import show


def predict(
    model: str,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    /,
    *,
    encoding: str | None = None,
) -> None:
    """
    Parameters
    ----------
    model
        A run's folder, or the model folder in it.
    file
        Plain text with an item on each line, or - for standard input.
    encoding
        The file's encoding, where the guess is wrong.
    """
    from xylograph.core.foreign import require_script
    from xylograph.core.pinned import read_file
    from xylograph.core.textfile import decode, split_lines
    from xylograph.inference.predictor import BATCH

    predictor = xylograph.load(model)
    name, data = ("standard input", sys.stdin.buffer.read()) if file == "-" else read_file(file)
    lines = split_lines(decode(data, name, encoding))
    require_script(list(enumerate(lines, 1)), name, predictor.script, least=0.01)
    for start in range(0, len(lines), BATCH):
        for prediction in predictor.predict(lines[start : start + BATCH]):
            show(prediction)
