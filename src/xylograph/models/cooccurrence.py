"""Token vectors from counting neighbours. Seconds of it read more text than an hour of training does."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# Each block counts the tokens at these distances, and has this weight. The last is for topics.
BLOCKS = [((1,), 1.0), ((-1,), 1.0), ((2,), 0.7), ((-2,), 0.7), ((-37, -19, -11, -5, 5, 11, 19, 37), 1.0)]
# Only frequent tokens count as neighbours, so that memory does not grow with the corpus.
_NEIGHBOURS, _MOST_CELLS = 1024, 8_000_000
_SINGULAR_POWER = 0.75


def _associations(pairs: Tensor) -> None:
    """Turns counts into positive pointwise mutual information, smoothed as in Levy, Goldberg and Dagan."""
    tokens, neighbours = pairs.sum(1, keepdim=True), pairs.sum(0) ** 0.75
    pairs.div_(tokens.clamp(min=1)).mul_(neighbours.sum() / neighbours.clamp(min=1)).clamp_(min=1).log_()


def counted_vectors(passages: Iterable[np.ndarray], counts: Tensor, width: int) -> Tensor:
    """A row of unit length for each token that the passages have."""
    size = len(counts)
    known = min(size, _NEIGHBOURS, _MOST_CELLS // size)
    columns = counts.argsort(descending=True, stable=True).argsort().clamp(max=known)
    table = torch.zeros(size, len(BLOCKS), known + 1)
    for ids in map(torch.from_numpy, passages):
        rows, neighbours, ones = ids * table.stride(0), columns[ids], torch.ones(len(ids))
        for block, (distances, _) in enumerate(BLOCKS):
            for distance in distances:
                table.view(-1).scatter_add_(0, rows + block * (known + 1) + neighbours.roll(distance), ones)
    for block, (_, weight) in enumerate(BLOCKS):
        _associations(table[:, block])
        table[:, block] *= weight
    table = table.flatten(1)
    table /= table.norm(dim=1, keepdim=True).clamp(min=1e-6)
    left, values, _ = torch.svd_lowrank(table, min(width + 1, *table.shape))
    # The first direction is only frequency. A sign is arbitrary, so it is fixed for every machine alike.
    vectors = (left * left.pow(3).sum(0).sign() * values**_SINGULAR_POWER)[:, 1:]
    turn = torch.linalg.qr(torch.randn(width, width))[0]
    return functional.normalize(vectors, eps=1e-3) @ turn[: vectors.shape[1]]
