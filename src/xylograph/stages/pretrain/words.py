"""Which tokens of a text belong together, as one unit or one word."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from xylograph.core.artifact import digest, model_folder
from xylograph.core.errors import UserError
from xylograph.core.pinned import locate
from xylograph.core.script import Script
from xylograph.core.spans.cells import Cutter, Habits
from xylograph.core.spans.words import Matcher, read_word_list

Words = Callable[[str], Iterable[tuple[int, int]]]


def words_digest(source: str) -> str:
    path = locate(source)
    return digest([model_folder(path) if path.is_dir() else path])


def _segmenter(folder: Path, script: Script) -> Words:
    from xylograph.inference.predictor import Predictor
    from xylograph.inference.settings import PredictSettings

    predictor = Predictor(str(folder), PredictSettings())
    if predictor.tasks not in (["segment"], ["pos"]):
        raise UserError(f"--words {folder} finds no words. Give a model from `label --task segment`.")
    if predictor.script and predictor.script.profile.name not in script.profile.name:
        raise UserError(f"--words {folder} is for {predictor.script.profile.name}. Check --language.")
    return lambda text: (span[:2] for span in next(predictor.results([text])).spans(predictor.tasks[0]))


def word_finder(source: str, script: Script, encoding: str | None) -> Words:
    """From a segmenter's folder or a word list."""
    if Path(source).is_dir():
        return _segmenter(Path(source), script)
    cutter = Cutter(script, Habits())
    matcher = Matcher(read_word_list(source, encoding), cutter)

    def listed(text: str) -> Iterable[tuple[int, int]]:
        cells = cutter.cut(text)
        return (
            (cells.starts[span.start], cells.ends[span.end - 1]) for span in matcher.matches(cells, set())
        )

    return listed


def joined_tokens(
    text: str, tokenizer: Tokenizer, script: Script, words: Iterable[tuple[int, int]] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The text's ids, and whether each goes on with the unit or the word of the one before."""
    encoding = tokenizer.encode(text, add_special_tokens=False)
    starts = np.array([start for start, _ in encoding.offsets], int)
    inside = np.zeros(len(text) + 1, bool)
    for start, end in chain((unit.span() for unit in re.finditer(script.unit_pattern, text)), words):
        inside[start + 1 : end] = True
    return np.array(encoding.ids, np.int32), inside[starts] | (np.diff(starts, prepend=-1) == 0)
