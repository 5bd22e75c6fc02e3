"""Turns cells into windows of tokens, and windows into batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from xxhash import xxh3_64_intdigest

from xylograph.core.script import Memo
from xylograph.core.spans.cells import Cells, Cutter, Kind
from xylograph.models.device import WIDE
from xylograph.models.embedders import EmbedderSpec
from xylograph.models.padding import padded
from xylograph.models.vocabulary import plain_copy

SHAPES = 4096
# The tokens in a batch, and the padding among them. A wide encoder gains little from a large batch.
_BATCH, _WIDE_BATCH = (2048, 300), (1024, 40)
# A cell with more tokens than this is a word that the vocabulary spells out; its end tells little.
_CELL_TOKENS = 12


@dataclass
class Tokens:
    ids: np.ndarray
    token_of: np.ndarray
    """For each cell, the first token that covers it."""
    shapes: np.ndarray
    """For each cell, a number for its text and its place in its unit."""

    def __len__(self) -> int:
        return len(self.token_of)

    def __getitem__(self, cells: slice) -> "Tokens":
        token_of = self.token_of[cells]
        following = np.searchsorted(self.token_of, token_of[-1], "right")
        end = self.token_of[following] if following < len(self) else len(self.ids)
        return Tokens(self.ids[token_of[0] : end], token_of - token_of[0], self.shapes[cells])

    def even_parts(self, window: int) -> list[slice]:
        """Stretches of cells of about equal size, none with more tokens than the window."""
        count = 1 if len(self.ids) <= window else -(-len(self.ids) // max(window - _CELL_TOKENS, 1))
        edges = np.searchsorted(self.token_of, np.linspace(0, len(self.ids), count + 1)[:-1])
        return [slice(*part) for part in pairwise(np.unique([*edges, len(self)]).tolist())]

    def overlapping(self, window: int) -> Iterator[tuple[slice, slice]]:
        """Each window's cells, and those of them that it decides: the ones away from its edges."""
        if len(self.ids) <= window:
            yield slice(0, len(self)), slice(0, len(self))
            return
        margin, ends = min(window // 6, 24), np.append(self.token_of[1:], len(self.ids))
        for kept in self.even_parts(window - 2 * margin):
            first = np.searchsorted(self.token_of, self.token_of[kept.start] - margin)
            end = np.searchsorted(ends, ends[kept.stop - 1] + margin, "right")
            yield slice(first, end), slice(kept.start - first, kept.stop - first)


class Batch(NamedTuple):
    ids: Tensor
    mask: Tensor
    token_of: Tensor
    shapes: Tensor
    cell_mask: Tensor


class Windows:
    def __init__(self, tokenizer: Tokenizer, cutter: Cutter, spec: EmbedderSpec) -> None:
        self.tokenizer, self.cutter, self.spec = plain_copy(tokenizer), cutter, spec
        self._shapes = Memo(lambda shape: xxh3_64_intdigest(shape.encode()) % SHAPES)

    def _spelled(self, cells: Cells) -> tuple[str, np.ndarray]:
        """The text that is tokenized, and where each cell starts in it."""
        if not self.cutter.script:  # a stock model reads the text as it was trained to
            return cells.view.text[cells.starts[0] : cells.ends[-1]], cells.starts - cells.starts[0]
        kinds, joiner = cells.kinds.tolist(), self.cutter.joiner
        letters = (Kind.LETTER, Kind.INNER)
        parts = [
            ("*" if kind == Kind.LOST else key)
            + (
                ""
                if following in (Kind.INNER, None)
                else joiner
                if kind in letters and following in letters
                else " " * (bool(joiner) or Kind.FOREIGN in (kind, following))
            )
            for key, kind, following in zip(cells.keys, kinds, [*kinds[1:], None], strict=True)
        ]
        return "".join(parts), np.cumsum([0, *map(len, parts[:-1])])

    def tokens(self, cells: Cells) -> Tokens:
        text, starts = self._spelled(cells)
        encoded = self.tokenizer.encode(text, add_special_tokens=False)
        ids = np.array(encoded.ids or [self.spec.mask])
        ends = np.maximum.accumulate([end for _, end in encoded.offsets] or [0])
        token_of = np.minimum(np.searchsorted(ends, starts, "right"), len(ids) - 1)
        ids[token_of[cells.kinds == Kind.LOST]] = self.spec.mask
        places = np.arange(len(ids))
        owners = np.append(-len(ids) - _CELL_TOKENS, token_of)[np.searchsorted(token_of, places, "right")]
        kept = places - owners < _CELL_TOKENS
        inner = [*(cells.kinds == Kind.INNER).tolist(), False]
        shapes = [
            self._shapes[
                f"{'-' * inner[n]}{key} {cells.keys[n + 1] if inner[n + 1] else ''}"
                if inner[n] or inner[n + 1]
                else key
            ]
            for n, key in enumerate(cells.keys)
        ]
        return Tokens(ids[kept], (np.cumsum(kept) - 1)[token_of], np.array(shapes))

    def batch(self, windows: Sequence[Tokens], device: torch.device) -> Batch:
        spec = self.spec
        framed = [
            np.array([*spec.prefix, *window.ids[: spec.window].tolist(), *spec.suffix]) for window in windows
        ]
        token_of, cell_mask = padded(
            [np.minimum(w.token_of, spec.window - 1) + len(spec.prefix) for w in windows]
        )
        parts = (
            *padded(framed, spec.pad),
            token_of,
            padded([window.shapes for window in windows])[0],
            cell_mask,
        )
        return Batch(*(part.to(device) for part in parts))

    @torch.inference_mode()
    def scores(
        self, rows: Sequence[Cells], window: int, network: Callable[[Batch], Tensor], device: torch.device
    ) -> list[np.ndarray]:
        """The network's scores for rows of any length. Windows of like length share a batch."""
        windows = [
            (number, tokens[whole], kept)
            for number, tokens in enumerate(map(self.tokens, rows))
            for whole, kept in tokens.overlapping(window)
        ]
        order = sorted(range(len(windows)), key=lambda place: -len(windows[place][1].ids))
        decided: dict[int, np.ndarray] = {}
        size, slack = _WIDE_BATCH if self.spec.width >= WIDE else _BATCH
        while order:
            longest = len(windows[order[0]][1].ids)
            fitting = order[: max(size // (longest + 2), 1)]
            padding = np.cumsum([longest - len(windows[place][1].ids) for place in fitting])
            chosen = fitting[: np.searchsorted(padding, slack, "right")]
            order = order[len(chosen) :]
            scores = (
                network(self.batch([windows[place][1] for place in chosen], device)).float().cpu().numpy()
            )
            decided.update({place: row[windows[place][2]] for place, row in zip(chosen, scores, strict=True)})
        parts: list[list[np.ndarray]] = [[] for _ in rows]
        for place, (number, _, _) in enumerate(windows):
            parts[number].append(decided[place])
        return [np.concatenate(row) for row in parts]
