"""CBOW that predicts a character twice: from its neighbours, and from their radicals."""

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from xylograph.models.optim import set_rate

REACH = 3
_BATCH = 4096
_NEGATIVES = 64
_MIN_STEPS = 100


def _averaging(contexts: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that takes a table to each context's mean vector. Zeros are no part of a context."""
    present = contexts > 0
    counts = present.sum(1)
    shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
    return sparse.csr_array((shares, contexts[present], np.append(0, counts.cumsum())), (len(contexts), size))


def radical_vectors(ids: np.ndarray, radicals: np.ndarray, width: int, seen: int) -> np.ndarray:
    """A vector for each id: its own plus its radical's, which is most of what a rare character has.

    `ids` is the text, with REACH zeros around each passage. Training stops when `seen` ids were predicted.
    """
    seeded = torch.Generator().manual_seed(0)
    tables = [
        0.02 * torch.randn(size, width, generator=seeded) for size in (len(radicals), radicals.max() + 1)
    ]
    outputs = nn.Parameter(torch.zeros(len(radicals), width))
    optimizer = torch.optim.Adam([{"params": [outputs, *tables], "peak": 2e-2}], fused=True)
    random, places = np.random.default_rng(0), np.flatnonzero(ids)
    counts = np.bincount(ids[places], minlength=len(radicals))
    noise = counts**0.75 / (counts**0.75).sum()
    around = np.array([offset for offset in range(-REACH, REACH + 1) if offset])
    steps = max(seen // _BATCH, _MIN_STEPS)
    for step in range(steps):
        set_rate(optimizer, (step + 0.5) / steps)
        centres = places[random.integers(len(places), size=_BATCH)]
        neighbours = ids[centres[:, None] + around]
        # All rows share their wrong answers, which makes scoring them one matrix product.
        answers = np.append(ids[centres], random.choice(len(noise), _NEGATIVES, p=noise))
        right, wrong = outputs.index_select(0, torch.from_numpy(answers)).split([_BATCH, _NEGATIVES])
        # The sparse products are outside autograd, whose EmbeddingBag sorts at every step.
        contexts = zip(tables, (neighbours, radicals[neighbours]), strict=True)
        averagings = [_averaging(context, len(table)) for table, context in contexts]
        pairs = list(zip(tables, averagings, strict=True))
        means = [torch.from_numpy(each @ table.numpy()).requires_grad_() for table, each in pairs]
        loss = torch.zeros(())
        for mean in means:
            loss = loss - functional.logsigmoid((mean * right).sum(1)).mean()
            loss = loss - 5 * functional.logsigmoid(mean @ -wrong.T).mean()
        loss.backward()
        for (table, averaging), mean in zip(pairs, means, strict=True):
            table.grad = torch.from_numpy(averaging.T @ np.asarray(mean.grad))
        optimizer.step()
        optimizer.zero_grad()
    own, of_radical = (table.numpy() for table in tables)
    return own + of_radical[radicals] * (radicals > 0)[:, None]
