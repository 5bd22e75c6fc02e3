import sys
from itertools import groupby
from typing import Annotated

from cyclopts import Parameter

import xylograph
from xylograph.cli.flags import flags_of, given
from xylograph.core.errors import UserError
from xylograph.core.spans.settings import Format
from xylograph.inference.settings import PredictSettings


def _paragraphs(lines: list[str]) -> list[str]:
    """Blank lines stay items of their own, so that the items are the whole file."""
    runs = groupby(lines, lambda line: bool(line.strip()))
    return [item for filled, run in runs for item in (["\n".join(run)] if filled else run)]


def predict(
    model: str,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    /,
    *,
    format: Format = "jsonl",
    index: str | None = None,
    encoding: str | None = None,
    flags: flags_of(PredictSettings) = None,  # type: ignore[valid-type]
) -> None:
    """
    Parameters
    ----------
    model
        A run's folder, the model folder in it, or a Hub name.
    file
        Plain text with an item on each line, or - for standard input.
    format
        How to write a labeller's spans. text is for reading: punctuated, and as word/tag.
    index
        Also write the entities to this .csv or .xlsx file.
    encoding
        The file's encoding, where the guess is wrong.
    """
    from xylograph.core.foreign import refuse_other_script, require_script
    from xylograph.core.pinned import read_file
    from xylograph.core.textfile import decode, split_lines
    from xylograph.inference.index import Index

    predictor = xylograph.load(model, **given(flags))
    if format != "jsonl" and not predictor.tasks:
        raise UserError(f"--format {format} writes spans, and a classifier has none. Leave it out.")
    entities = Index(index, predictor) if index else None
    name, data = ("standard input", sys.stdin.buffer.read()) if file == "-" else read_file(file)
    lines = split_lines(decode(data, name, encoding))
    if predictor.classifier:
        require_script(list(enumerate(lines, 1)), name, predictor.classifier.script, least=0.01)
    elif predictor.script:
        refuse_other_script(lines, name, predictor.script)
    for result in predictor.results(_paragraphs(lines) if given(flags).get("running") else lines):
        sys.stdout.writelines(result.json_parts() if format == "jsonl" else [result.written(format)])
        if entities:
            entities.add(result)
    if entities:
        entities.write()
