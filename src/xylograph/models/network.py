"""A neural classifier's network: embedder, encoder, pooling and a linear head, over texts of any length."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from xylograph.models.embedders import Embedder
from xylograph.models.encoders import ENCODERS
from xylograph.models.padding import padded
from xylograph.models.presets import Preset

CHUNK_TOKENS = 2048
HEAD_DROPOUT = 0.3


def _chunks(sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Windows in groups of like length, longest first."""
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        count = max(CHUNK_TOKENS // sizes[order[0]], 1)
        yield order[:count]
        order = order[count:]


class Network(nn.Module):
    def __init__(self, embedder: Embedder, preset: Preset, classes: int) -> None:
        super().__init__()
        self.preset = preset
        self.embedder = embedder
        self.encoder = ENCODERS[preset.encoder](embedder.spec.width)
        width = self.encoder.width
        if preset.pooling == "attention":
            self.attention = nn.Sequential(nn.Linear(width, width // 2), nn.Tanh(), nn.Linear(width // 2, 1))
        self.head = nn.Linear(width, classes)

    def _pooled(self, ids: Tensor, mask: Tensor) -> Tensor:
        vectors, mask = self.encoder(self.embedder(ids, mask), mask)
        vectors, outside = vectors.float(), ~mask[..., None]
        match self.preset.pooling:
            case "max":
                return vectors.masked_fill(outside, -torch.inf).amax(1)
            case "attention":
                return (self.attention(vectors).masked_fill(outside, -torch.inf).softmax(1) * vectors).sum(1)
            case "ends":
                onward, backward = vectors.chunk(2, 2)
                return torch.cat([onward[torch.arange(len(mask)), mask.sum(1) - 1], backward[:, 0]], 1)
        return vectors.masked_fill(outside, 0).sum(1) / mask.sum(1, keepdim=True)

    def forward(self, texts: Sequence[np.ndarray]) -> Tensor:
        """Logits for texts of token ids. A long text is cut into even windows, and pooled over all."""
        spec, device = self.embedder.spec, self.head.weight.device
        windows, owners = [], []
        for owner, ids in enumerate(texts):
            for part in np.array_split(ids, max(-(-len(ids) // spec.window), 1)):
                windows.append(np.array([*spec.prefix, *part.tolist(), *spec.suffix] or [spec.mask]))
                owners.append(owner)
        sizes = np.array([len(window) for window in windows])
        chunks, parts = list(_chunks(sizes)), []
        for chunk in chunks:
            table, mask = (
                each.to(device) for each in padded([windows[number] for number in chunk], spec.pad)
            )
            # Recomputing keeps the memory of a whole book to that of a few chunks.
            recompute = len(chunks) > 4 and torch.is_grad_enabled()
            parts.append(
                checkpoint(self._pooled, table, mask, use_reentrant=False)
                if recompute
                else self._pooled(table, mask)
            )
        pooled = torch.cat(parts)
        index = torch.tensor(owners, device=device)[np.concatenate(chunks)][:, None].expand_as(pooled)
        merge = "amax" if self.preset.pooling == "max" else "mean"
        whole = pooled.new_zeros(len(texts), pooled.shape[1]).scatter_reduce(
            0, index, pooled, merge, include_self=False
        )
        return self.head(functional.dropout(whole, HEAD_DROPOUT, self.training))
