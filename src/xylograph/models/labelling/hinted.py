"""A segmenter that learns its words' tags too. Knowing what may follow a noun helps to find where it ends."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from xylograph.core.spans.cells import Cells, Cutter
from xylograph.core.spans.tasks import UNTAGGED
from xylograph.models.labelling import decoding
from xylograph.models.labelling.labeller import Labeller
from xylograph.models.labelling.tags import TagSet

# Time grows with the square of the number of tags.
_WHOLE_TAGS, _MOST_TAGS = 10, 20


def coarse_tags(counts: Counter[str]) -> dict[str, str]:
    """The commonest tags stay. Others keep their first part, as v of v.past, and the rarest become one."""
    whole = dict(counts.most_common(_WHOLE_TAGS))
    coarse = {tag: tag if tag in whole else re.split(r"[-._+:]", tag)[0] for tag in counts}
    totals: Counter[str] = Counter()
    for tag, count in counts.items():
        totals[coarse[tag]] += count
    kept = dict(totals.most_common(_MOST_TAGS))
    return {tag: short if short in kept else UNTAGGED for tag, short in coarse.items()}


class Hinted(Labeller):
    kind = "hinted"

    def __init__(self, tags: TagSet, tagger: Labeller) -> None:
        super().__init__(tagger.cutter, tags)
        self.tagger = tagger

    def emissions(self, rows: Sequence[Cells]) -> list[np.ndarray]:
        """A position scores what the tagger's best sequence with it does."""
        fine = self.tagger.tags
        scores = self.tagger.scores(rows)
        best = decoding.best_through(
            scores.emissions, np.where(fine.allowed, scores.transitions, decoding.FORBIDDEN)
        )
        groups = [fine.position == position for position in self.tags.position]
        return [np.stack([row[:, group].max(1) for group in groups], 1) for row in best]

    def _write(self, folder: Path) -> dict[str, Any]:
        self.tagger.save(folder / "tagger")
        return {}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], cutter: Cutter, tags: TagSet) -> Self:
        from xylograph.models.loading import load_labeller

        return cls(tags, load_labeller(folder / "tagger"))
