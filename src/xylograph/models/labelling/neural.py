"""A neural labeller: embedder, encoder, and a softmax or a CRF."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from xylograph.core.spans.cells import Cells, Cutter
from xylograph.models.device import best_device, for_prediction
from xylograph.models.embedders import Embedder, EmbedderSpec
from xylograph.models.encoders import ENCODERS
from xylograph.models.labelling.crf_layer import CrfLayer
from xylograph.models.labelling.labeller import Labeller
from xylograph.models.labelling.tags import TagSet
from xylograph.models.labelling.windows import SHAPES, Batch, Windows
from xylograph.models.saving import WEIGHTS
from xylograph.models.vocabulary import load_tokenizer

TABLE_DROPOUT, HEAD_DROPOUT = 0.25, 0.2
_NEIGHBOURS = 3


@dataclass
class Design:
    encoder: str
    crf: bool
    window: int
    """The most tokens that it was trained to read at once."""
    below_token: bool
    """Whether a token may cover several cells, which then need telling apart."""
    fills_lost: bool


def filled_from_neighbours(vectors: Tensor, lost: Tensor, mask: Tensor) -> Tensor:
    """A lost token takes the mean of the known ones around it, if any, the nearer the heavier."""
    known = functional.pad((mask & ~lost).to(vectors.dtype), (_NEIGHBOURS, _NEIGHBOURS))[..., None]
    around = functional.pad(vectors, (0, 0, _NEIGHBOURS, _NEIGHBOURS)) * known
    offsets = [offset for offset in range(-_NEIGHBOURS, _NEIGHBOURS + 1) if offset]
    total, weight = (
        torch.stack([each.narrow(1, _NEIGHBOURS + at, mask.shape[1])[lost] / abs(at) for at in offsets]).sum(
            0
        )
        for each in (around, known)
    )
    return vectors.index_put((lost,), torch.where(weight > 0, total / weight.clamp(min=1e-3), vectors[lost]))


class Network(nn.Module):
    def __init__(self, embedder: Embedder, design: Design, tags: TagSet) -> None:
        super().__init__()
        self.design, self.embedder = design, embedder
        width = embedder.spec.width
        if design.below_token:
            self.shapes = nn.Embedding(SHAPES, width)
            nn.init.normal_(self.shapes.weight, std=0.1)
            self.join = nn.Linear(2 * width, width)
        self.encoder = ENCODERS[design.encoder](width)
        self.head = nn.Linear(self.encoder.width, len(tags))
        self.crf = CrfLayer(tags.allowed) if design.crf else None

    def forward(self, batch: Batch) -> Tensor:
        spec = self.embedder.spec
        vectors = self.embedder(batch.ids, batch.mask).float()
        if self.design.fills_lost:
            text = batch.mask & (batch.ids != spec.suffix[0])
            vectors = filled_from_neighbours(vectors, batch.ids == spec.mask, text)
        vectors = vectors.take_along_dim(batch.token_of[..., None], 1)
        if self.design.below_token:
            shapes = self.shapes(batch.shapes)
            vectors = vectors + shapes + functional.gelu(self.join(torch.cat([vectors, shapes], 2)))
        if not spec.config:
            vectors = functional.dropout(vectors, TABLE_DROPOUT, self.training)
        vectors = self.encoder(vectors, batch.cell_mask)[0]
        return self.head(functional.dropout(vectors, HEAD_DROPOUT, self.training)).float().log_softmax(2)

    def loss(self, batch: Batch, tags: Tensor) -> Tensor:
        """Summed over the cells."""
        scores, mask = self(batch), batch.cell_mask
        return (
            self.crf(scores, tags, mask)
            if self.crf
            else functional.nll_loss(scores[mask], tags[mask], reduction="sum")
        )


class Neural(Labeller):
    kind = "neural"

    def __init__(
        self, cutter: Cutter, tags: TagSet, tokenizer: Tokenizer, embedder: Embedder, design: Design
    ) -> None:
        super().__init__(cutter, tags)
        self.design = design
        self.windows = Windows(tokenizer, cutter, embedder.spec)
        self.network = Network(embedder, design, tags).to(best_device())

    def emissions(self, rows: Sequence[Cells]) -> list[np.ndarray]:
        return self.windows.scores(rows, self.design.window, self.network.eval(), best_device())

    def transitions(self) -> np.ndarray:
        crf = self.network.crf
        return crf.transitions.detach().cpu().numpy().copy() if crf else super().transitions()

    def _write(self, folder: Path) -> dict[str, Any]:
        save_model(self.network, str(folder / WEIGHTS))
        self.windows.tokenizer.save(str(folder / "tokenizer.json"))
        return {"design": asdict(self.design), "embedder": asdict(self.network.embedder.spec)}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], cutter: Cutter, tags: TagSet) -> Self:
        embedder = Embedder(EmbedderSpec(**own["embedder"]))
        model = cls(cutter, tags, load_tokenizer(folder), embedder, Design(**own["design"]))
        load_model(model.network, folder / WEIGHTS)
        for_prediction(embedder, embedder.spec.width)
        return model
