"""CBOW that predicts a character twice: from its neighbours, and from their radicals."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from xylograph.models.optim import set_rate

REACH = 3
_BATCH = 2048
_NEGATIVES = 128
_MIN_STEPS = 100


def radical_vectors(ids: np.ndarray, radicals: np.ndarray, width: int, seen: int) -> np.ndarray:
    """A vector for each id: its own plus its radical's, which is most of what a rare character has.

    `ids` is the text, with REACH zeros around each passage. Training stops when `seen` ids were predicted.
    """
    with torch.random.fork_rng():
        torch.manual_seed(0)
        tables = [nn.EmbeddingBag(size, width, padding_idx=0) for size in (len(radicals), radicals.max() + 1)]
        for table in tables:
            nn.init.normal_(table.weight, std=0.02)
    outputs = nn.Parameter(torch.zeros(len(radicals), width))
    parameters = [outputs, *(table.weight for table in tables)]
    optimizer = torch.optim.Adam([{"params": parameters, "peak": 2e-2}], fused=True)
    random, places = np.random.default_rng(0), np.flatnonzero(ids)
    counts = np.bincount(ids[places], minlength=len(radicals))
    noise = counts**0.75 / (counts**0.75).sum()
    around = np.array([offset for offset in range(-REACH, REACH + 1) if offset])
    steps = max(seen // _BATCH, _MIN_STEPS)
    for step in range(steps):
        set_rate(optimizer, (step + 0.5) / steps)
        centres = places[random.integers(len(places), size=_BATCH)]
        neighbours = ids[centres[:, None] + around]
        right = outputs[torch.from_numpy(ids[centres])]
        # All rows share their wrong answers, which makes scoring them one matrix product.
        wrong = outputs[torch.from_numpy(random.choice(len(noise), _NEGATIVES, p=noise))]
        loss = torch.zeros(())
        for table, context in zip(tables, (neighbours, radicals[neighbours]), strict=True):
            mean = table(torch.from_numpy(context).long())
            loss = loss + functional.softplus(-(mean * right).sum(1)).mean()
            loss = loss + 5 * functional.softplus(mean @ wrong.T).mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    own, of_radical = (table.weight.detach().numpy() for table in tables)
    return own + of_radical[radicals] * (radicals > 0)[:, None]
