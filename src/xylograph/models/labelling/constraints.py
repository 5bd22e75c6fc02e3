"""What is settled before a model speaks: spaces, marks that the text has, and the user's words."""

from collections.abc import Sequence

import numpy as np

from xylograph.core.examples import Span
from xylograph.core.spans.cells import Cells, Cutter, Kind
from xylograph.core.spans.tasks import WORD_TASKS, mark_in
from xylograph.core.spans.words import FORBIDDEN as FORBIDDEN_NAME
from xylograph.core.spans.words import Matcher
from xylograph.models.labelling.tags import CLOSING, NO_LABEL, OPENING, Position, TagSet

# Far above any model's scores, and far below what makes a sequence impossible.
_PENALTY = 1e4
_OTHER_STOPS = ".,;:!?…"


def _word_ends(cells: Cells, cutter: Cutter) -> set[int]:
    """The cells that a space or a mark follows. In text with no tsheg, a space only parts syllables."""
    separators, text = cutter.script.profile.separators if cutter.script else "", cells.view.text
    spaces_count = not (cutter.script and cutter.script.syllabic) or any(sign in text for sign in separators)
    ends = {n for n, gap in cells.gaps() if (gap if spaces_count else "".join(gap.split())).strip(separators)}
    if cutter.habits.marks == "apart":
        ends.update(np.flatnonzero(np.diff(cells.kinds == Kind.MARK)).tolist())
    return ends


class Constraints:
    """For each cell of one text, the positions and the label that its tag may have."""

    def __init__(
        self, cells: Cells, tags: TagSet, cutter: Cutter, words: Matcher | None, fixed: Sequence[Span]
    ) -> None:
        """`fixed` are words that an earlier model found, in offsets of the text."""
        self.tags = tags
        self.positions = np.full(len(cells), OPENING | CLOSING | Position.MIDDLE, np.uint8)
        self.labels = np.full(len(cells), NO_LABEL, np.int16)
        # The label of the span that ends at a cell, even one that the model does not have.
        self.names: dict[int, str] = {}
        if not len(cells):
            return
        ends = _word_ends(cells, cutter) if tags.task in WORD_TASKS else set()
        if tags.clauses:
            profile = cutter.script.profile if cutter.script else None
            marks = "".join(tags.labels) + (profile.punctuation + profile.sentence_marks if profile else "")
            for cell, gap in cells.gaps():
                if sign := next((sign for sign in gap if mark_in(sign, marks + _OTHER_STOPS)), ""):
                    self.names[cell], self.labels[cell] = sign, tags.number(mark_in(sign, marks))
            ends = set(self.names)
        self.positions[[*ends, len(cells) - 1]] &= np.uint8(CLOSING)
        self.positions[0] &= np.uint8(OPENING)
        for span in cells.covered_by(fixed) if fixed else words.matches(cells, ends) if words else []:
            self._listed(span._replace(label="") if fixed else span)
        if fixed and words:
            for span in cells.covered_by(fixed):
                self._tag_word(span.end - 1, words.label_of(cells[span.start : span.end]) or "")

    def _name(self, cell: int, label: str) -> None:
        self.names[cell], self.labels[cell] = label, self.tags.number(label)

    def _tag_word(self, cell: int, label: str) -> None:
        if self.tags.number(label) != NO_LABEL:
            self._name(cell, label)

    def _listed(self, span: Span) -> None:
        start, end, label, _ = span
        if self.tags.clauses:
            self.positions[start : end - 1] &= np.uint8(Position.FIRST | Position.MIDDLE)
            return
        if self.tags.task == "ner":
            if label in ("", FORBIDDEN_NAME):
                return
            self._name(end - 1, label)
        self._tag_word(end - 1, label)
        self.positions[start:end] = Position.MIDDLE
        self.positions[start] = Position.FIRST
        self.positions[end - 1] = Position.LAST if end - start > 1 else Position.ONLY

    def penalties(self, part: slice) -> np.ndarray:
        """What to take off each tag's score in these cells."""
        labels = self.labels[part, None]
        wrong = (self.positions[part, None] & self.tags.position.astype(np.uint8)) == 0
        return np.float32(_PENALTY) * (wrong | ((labels != NO_LABEL) & (labels != self.tags.label)))
