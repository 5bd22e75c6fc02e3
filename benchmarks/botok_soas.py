"""botok on the test text of label/soas.toml, scored by the same code.

It needs botok 0.6.18, the last release that carries its word lists. That builds with setuptools below 70.
"""

import time
from contextlib import chdir
from tempfile import TemporaryDirectory

from botok import WordTokenizer

from xylograph.core.examples import Span
from xylograph.core.profile import load_profile
from xylograph.core.recipe import resolve
from xylograph.core.script import Script
from xylograph.core.spans.sources import Reader
from xylograph.report.span_scores import Scorer
from xylograph.stages.label.config import LabelConfig

config, script = resolve(LabelConfig, "label/soas.toml", {"out": ""}), Script(load_profile("bo"))
examples = Reader("segment", script, config).read(config.test)
with TemporaryDirectory() as folder, chdir(folder):  # it writes its settings and word lists where it runs
    tokenizer = WordTokenizer("POS")


def words(text):
    """botok makes one token of a run of marks, and SOAS one of each. That is no mistake in finding words."""
    for token in tokenizer.tokenize(text, split_affixes=True):
        end = min(token.start + token.len, len(text))
        marks = token.chunk_type == "PUNCT"
        yield from (
            (Span(at, at + 1, "word") for at in range(token.start, end))
            if marks
            else [Span(token.start, end, "word")]
        )


began = time.perf_counter()
spans = [list(words(example.text)) for example in examples]
seconds = time.perf_counter() - began
print(f"F1 {100 * Scorer(examples, 'segment', script).scores(spans)['f1']:.1f} in {seconds:.0f} s")
