"""The paragraphs of a corpus that a labeller may count or be taught on."""

from collections.abc import Iterator
from itertools import chain, compress, pairwise

import numpy as np

from xylograph.data.corpus import Corpus
from xylograph.experiment.splits import Splits
from xylograph.text.hashing import Hasher
from xylograph.text.overlap import WINDOW, Overlap, text_batches
from xylograph.text.script import Script

# In pre-tokens. Some editions have a whole work on one line.
_LONGEST = 2000


def _paragraphs(text: str, script: Script) -> Iterator[str]:
    for line in filter(None, map(str.strip, text.split("\n"))):
        cuts = script.pre_token_starts(line)[_LONGEST::_LONGEST] if len(line) > _LONGEST else []
        yield from (line[start:end] for start, end in pairwise([0, *cuts, len(line)]))


def _digests(hashes: np.ndarray, sizes: np.ndarray) -> list[int]:
    return [hash(hashes[start:end].tobytes()) for start, end in pairwise([0, *sizes.cumsum().tolist()])]


def unseen_paragraphs(corpus: Corpus, splits: Splits, script: Script) -> list[str]:
    """None overlaps a dev or test example. None repeats a training one, whose answer it would give away."""
    hasher = Hasher(script)
    scored = [
        *(each for split, each in splits.examples.items() if split != "train"),
        *splits.other_tests.values(),
    ]
    learnt = (hasher.hashes(example.text) for example in splits.examples["train"])
    overlap = Overlap(
        chain(
            (hasher.hashes(example.text) for examples in scored for example in examples),
            (hashes for hashes in learnt if len(hashes) >= WINDOW * script.units_per_syllable),
        ),
        script,
    )
    # Short training examples, and those that are too many to index, are looked for as whole paragraphs.
    copies = {
        digest
        for batch in text_batches(each.text for each in chain(splits.examples["train"], splits.more_text))
        for digest in _digests(*hasher.by_line("\n".join(_paragraphs("\n".join(batch), script))))
    }
    kept: list[str] = []
    for text in corpus.texts():
        if paragraphs := list(_paragraphs(text, script)):
            hashes, sizes = hasher.by_line("\n".join(paragraphs))
            covered = np.diff(np.append(0, overlap.covered(hashes).cumsum())[np.append(0, sizes.cumsum())])
            covered[list(overlap.short_lines(hashes, sizes))] = 1
            covered += [digest in copies for digest in _digests(hashes, sizes)]
            kept += compress(paragraphs, (covered == 0) & (sizes > 0))
    return kept
