"""A stack of dilated convolutions over units and their n-gram counts. It reads text of any length."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from xylograph.labelling.models.codes import KINDS, SHAPES, kinds_of, shapes_of
from xylograph.labelling.units import Kind
from xylograph.nn.device import best_device, has_bf16, prediction_budget
from xylograph.nn.weights import load_weights, save_weights
from xylograph.text.counts import FEATURES, GapCounts, ngram_hashes
from xylograph.text.overlap import find

COUNTS = "counts.safetensors"
DILATIONS = (1, 2, 4, 1, 4, 3)
# Every call has this many places. With one shape, a text's result does not depend on its neighbours.
TILE = 1024
_BIGRAM_SIZE = 16
# A text's first and last units, a text's only one, and the others.
_EDGES = 4


def fast_type(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if has_bf16(device.type) else torch.float32


@dataclass
class ConvShape:
    hidden_size: int
    layers: int
    outputs: int
    bigram_bits: int = 0
    """The table of hashed bigrams has 2 to this power rows. With 0 there is none."""
    marks: int = 0
    """How many marks it is told of, where the text's punctuation is an input."""
    dropout: float = 0

    @property
    def dilations(self) -> list[int]:
        return [DILATIONS[layer % len(DILATIONS)] for layer in range(self.layers)]


class ConvInputs(NamedTuple):
    """Each is [sequence, place, …]."""

    tokens: Tensor
    traits: Tensor
    """Rows of one small table: the unit's kind and place in its text, its two shapes, and its mark."""
    bigrams: Tensor
    counts: Tensor


class Convolution(nn.Linear):
    """Over [sequence, place, feature]. Even with one tap it is quicker than a product, on many CPUs."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 0) -> None:
        super().__init__(inputs * (3 if dilation else 1), outputs)
        self.dilation = dilation

    def forward(self, states: Tensor) -> Tensor:
        weight = self.weight.to(states.dtype).view(self.out_features, 1, -1, states.shape[2])
        image, bias = states.unsqueeze(1).permute(0, 3, 1, 2), self.bias.to(states.dtype)
        return (
            functional.conv2d(
                image, weight.permute(0, 3, 1, 2), bias, 1, (0, self.dilation), (1, self.dilation or 1)
            )
            .permute(0, 2, 3, 1)
            .squeeze(1)
        )


class FeatureDropout(nn.Dropout):
    """Drops a feature for a whole sequence. A draw for each place would take a quarter of a step."""

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.p:
            return states
        return states * super().forward(states.new_ones(len(states), 1, states.shape[2]))


class ConvBlock(nn.Module):
    def __init__(self, size: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.mix, self.back = Convolution(size, 2 * size, dilation), Convolution(size, size)
        self.dropout = FeatureDropout(dropout)
        nn.init.zeros_(self.back.weight)

    def forward(self, states: Tensor, filled: Tensor) -> Tensor:
        value, gate = self.mix(functional.layer_norm(states, states.shape[2:]) * filled).chunk(2, 2)
        # SiLU is over twice as quick on a contiguous tensor.
        return states + self.back(self.dropout(value * functional.silu(gate.contiguous())))


class ConvNetwork(nn.Module):
    def __init__(self, shape: ConvShape, tokens: int, tables: int) -> None:
        super().__init__()
        size = shape.hidden_size
        self.tokens = nn.Embedding(tokens + 2, size)
        self.traits = nn.Embedding(KINDS * _EDGES + 2 * SHAPES + shape.marks + 1, size)
        self.bigrams = nn.Embedding(2**shape.bigram_bits + 1, _BIGRAM_SIZE * bool(shape.bigram_bits), 0)
        self.entrance = Convolution(tables * FEATURES + 2 * self.bigrams.embedding_dim, size)
        self.blocks = nn.ModuleList(ConvBlock(size, each, shape.dropout) for each in shape.dilations)
        self.dropout, self.head = FeatureDropout(shape.dropout), Convolution(size, shape.outputs)
        for table, spread in ((self.tokens, 0.2), (self.traits, 0.05), (self.bigrams, 0)):
            nn.init.normal_(table.weight, std=spread)

    def forward(self, inputs: ConvInputs) -> Tensor:
        kind = fast_type(inputs.tokens.device)
        own = self.tokens(inputs.tokens) + sum(map(self.traits, inputs.traits.unbind(2)))
        around = inputs.counts.to(kind)
        if self.bigrams.embedding_dim:  # CUDA cannot take the gradient of an empty table
            around = torch.cat([around, self.bigrams(inputs.bigrams).flatten(2).to(kind)], 2)
        states = self.dropout(own.to(kind) + self.entrance(around))
        filled = (inputs.tokens > 0)[..., None].to(kind)
        for block in self.blocks:
            states = block(states, filled)
        return self.head(self.dropout(functional.layer_norm(states, states.shape[2:]))).float()


class ConvScorer:
    """The network with its vocabulary and counts: from an array of codes to scores for each place."""

    UNKNOWN = 1

    def __init__(self, shape: ConvShape, vocabulary: np.ndarray, counts: dict[str, GapCounts]) -> None:
        """`counts` has `own`, of the labelled text, and perhaps `corpus`, of a corpus's punctuation."""
        self.shape, self.vocabulary, self.counts = shape, vocabulary, counts
        self.network = ConvNetwork(shape, len(vocabulary), len(counts)).to(best_device())

    def inputs(
        self, codes: np.ndarray, marks: np.ndarray | None = None, folds: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """The fields of `ConvInputs`, each as [place, …]."""
        filled, kinds = codes > 0, kinds_of(codes)
        first, second = shapes_of(codes)
        traits = [
            kinds * _EDGES + np.roll(filled, 1) + 2 * np.roll(filled, -1),
            KINDS * _EDGES + first,
            KINDS * _EDGES + SHAPES + second,
            *([] if marks is None else [KINDS * _EDGES + 2 * SHAPES + marks.astype(int)]),
        ]
        bigrams = (ngram_hashes(codes, 2)[1] >> 64 - self.shape.bigram_bits).view(np.int64) + 1
        counts = np.zeros((len(codes), len(self.counts), FEATURES), np.float32)
        counts[:, 0] = self.counts["own"].features(codes, folds)
        if corpus := self.counts.get("corpus"):
            counts[kinds != Kind.MARK + 1, 1] = corpus.features(codes[kinds != Kind.MARK + 1])
        tokens = (find(self.vocabulary, codes) + 2) * filled
        return [
            tokens,
            np.stack(traits, 1),
            np.stack([bigrams, np.roll(bigrams, -1)], 1),
            counts.reshape(len(codes), -1),
        ]

    @torch.inference_mode()
    def __call__(self, codes: np.ndarray, marks: np.ndarray | None = None) -> np.ndarray:
        """As [place, output]."""
        self.network.eval()
        margin, length = sum(self.shape.dilations), len(codes)
        tile = max(TILE, 4 * margin)
        stride = tile - 2 * margin
        room = (margin, margin + -length % stride)
        arrays = self.inputs(np.pad(codes, room), None if marks is None else np.pad(marks, room))
        tiles = [
            torch.from_numpy(each).to(best_device()).unfold(0, tile, stride).movedim(-1, 1) for each in arrays
        ]
        at_once = prediction_budget(tile, self.shape.hidden_size) // tile
        scores = [
            self.network(ConvInputs(*batch))[:, margin:-margin]
            for batch in zip(*(each.split(at_once) for each in tiles), strict=True)
        ]
        return torch.cat(scores).flatten(0, 1)[:length].cpu().numpy()

    def facts(self) -> dict[str, Any]:
        return {"shape": asdict(self.shape), "counts": list(self.counts)}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_weights(self.network, folder)
        arrays = {
            f"{name}.{key}": array
            for name, counts in self.counts.items()
            for key, array in vars(counts.without_folds()).items()
        }
        save_file({"vocabulary": self.vocabulary, **arrays}, folder / COUNTS)

    @classmethod
    def load(cls, folder: Path, facts: dict[str, Any]) -> Self:
        saved = load_file(folder / COUNTS)
        counts = {
            name: GapCounts(*(saved[f"{name}.{key}"] for key in ("table", "edges", "prior")))
            for name in facts["counts"]
        }
        scorer = cls(ConvShape(**facts["shape"]), saved["vocabulary"], counts)
        load_weights(scorer.network, folder)
        # Rounded once here, and not again for each tile.
        for module in scorer.network.modules():
            if isinstance(module, Convolution):
                module.to(fast_type(best_device()))
        return scorer
