"""Context layers, above a backbone. Each maps (vectors, mask) to the same, and padding changes no result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

HEADS = 4


class Sizes(NamedTuple):
    """What a user may set of a preset. Where one is unset, each layer has its own."""

    hidden_size: int = 128
    layers: int | None = None
    kernels: Sequence[int] = ()
    dropout: float | None = None

    def dropout_or(self, usual: float) -> float:
        return usual if self.dropout is None else self.dropout


USUAL_SIZES = Sizes()


def padded(rows: Sequence[np.ndarray], filler: int = 0) -> tuple[Tensor, Tensor]:
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    table = np.full(mask.shape, filler, np.int64)
    table[mask] = np.concatenate(rows)
    return torch.from_numpy(table), torch.from_numpy(mask)


class ContextLayer(nn.Module):
    """Passes its input on."""

    def __init__(self, width: int, sizes: Sizes = USUAL_SIZES) -> None:
        super().__init__()
        self.width = width

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return vectors, mask


class _Convolution(nn.Module):
    """As one matrix product: torch's own convolution compiles a kernel for each new batch shape."""

    def __init__(self, inputs: int, outputs: int, span: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs * span, outputs)
        self.span = span

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        padded = functional.pad(vectors * mask[..., None], (0, 0, (self.span - 1) // 2, self.span // 2))
        return self.linear(
            torch.cat([padded[:, shift : shift + mask.shape[1]] for shift in range(self.span)], 2)
        )


class Cnn(ContextLayer):
    def __init__(self, inputs: int, sizes: Sizes = USUAL_SIZES) -> None:
        spans = sizes.kernels or (2, 3, 4)
        super().__init__(sizes.hidden_size * len(spans))
        self.filters = nn.ModuleList(_Convolution(inputs, sizes.hidden_size, span) for span in spans)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return torch.cat([each(vectors, mask) for each in self.filters], 2).relu(), mask


def _states(lstm: nn.LSTM, vectors: Tensor) -> Tensor:
    """Under autocast, cuDNN may run an LSTM in fp16, which would need loss scaling."""
    if not vectors.is_cuda:
        return lstm(vectors)[0]
    with torch.autocast("cuda", enabled=False):
        return lstm(vectors.float())[0]


class Lstm(ContextLayer):
    def __init__(self, inputs: int, sizes: Sizes = USUAL_SIZES) -> None:
        super().__init__(2 * sizes.hidden_size)
        self.onward = nn.LSTM(inputs, self.width, sizes.layers or 1, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return _states(self.onward, vectors), mask


class BiLstm(ContextLayer):
    """Two one-way LSTMs, the second over each row reversed. Packing is nine times slower on a CPU."""

    def __init__(self, inputs: int, sizes: Sizes = USUAL_SIZES) -> None:
        super().__init__(2 * sizes.hidden_size)
        self.onward = nn.LSTM(inputs, sizes.hidden_size, batch_first=True)
        self.backward = nn.LSTM(inputs, sizes.hidden_size, batch_first=True)
        more = (sizes.layers or 1) - 1
        self.above = BiLstm(self.width, sizes._replace(layers=more)) if more else ContextLayer(self.width)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        places = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)[..., None]
        backward = _states(self.backward, vectors.take_along_dim(mirror, 1)).take_along_dim(mirror, 1)
        return self.above(torch.cat([_states(self.onward, vectors), backward], 2), mask)


class Rcnn(ContextLayer):
    def __init__(self, inputs: int, sizes: Sizes = USUAL_SIZES) -> None:
        super().__init__(2 * sizes.hidden_size)
        self.context = BiLstm(inputs, sizes)
        self.join = nn.Linear(inputs + self.context.width, self.width)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.join(torch.cat([vectors, self.context(vectors, mask)[0]], 2)).tanh(), mask


class _Residual(nn.Module):
    def __init__(self, width: int, span: int) -> None:
        super().__init__()
        self.first, self.second = _Convolution(width, width, span), _Convolution(width, width, span)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return vectors + self.second(self.first(vectors.relu(), mask).relu(), mask)


class Dpcnn(ContextLayer):
    """A pyramid of fixed depth, so that a text's result does not depend on the longest in its batch."""

    def __init__(self, inputs: int, sizes: Sizes = USUAL_SIZES) -> None:
        super().__init__(sizes.hidden_size)
        span = sizes.kernels[0] if sizes.kernels else 3
        self.region = _Convolution(inputs, sizes.hidden_size, span)
        self.levels = nn.ModuleList(_Residual(sizes.hidden_size, span) for _ in range(sizes.layers or 4))

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.region(vectors, mask)
        for depth, level in enumerate(self.levels):
            if depth:
                vectors = functional.max_pool1d(vectors.masked_fill(~mask[..., None], -1e4).mT, 3, 2, 1).mT
                mask = mask[:, ::2]
            vectors = level(vectors, mask)
        return vectors, mask


class Transformer(ContextLayer):
    def __init__(self, inputs: int, sizes: Sizes = USUAL_SIZES) -> None:
        super().__init__(sizes.hidden_size)
        self.project = nn.Sequential(nn.Linear(inputs, sizes.hidden_size), nn.LayerNorm(sizes.hidden_size))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                sizes.hidden_size, HEADS, 4 * sizes.hidden_size, dropout=0, batch_first=True, norm_first=True
            )
            for _ in range(sizes.layers or 2)
        )
        self.norm = nn.LayerNorm(sizes.hidden_size)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        frequencies = 1e-4 ** torch.linspace(0, 1, self.width // 2, device=mask.device)
        angles = torch.arange(mask.shape[1], device=mask.device)[:, None] * frequencies
        vectors = self.project(vectors) + torch.cat([angles.sin(), angles.cos()], 1)
        for layer in self.layers:
            vectors = layer(vectors, src_key_padding_mask=~mask)
        return self.norm(vectors), mask


class _RelativeBlock(nn.Module):
    """A pre-norm Transformer layer. Each head adds a learnt bias for the distance to a token.

    Both halves are gated. A gate multiplies a token with its neighbours, as an LSTM's does, and without
    that product a small Transformer learns pairs of tokens far worse.
    """

    REACH = 16

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.attending = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width))
        self.merge = nn.Linear(width, width)
        self.widen = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width))
        self.narrow = nn.Linear(2 * width, width)
        # Two heads start on the next token to either side, and two on a stretch that widens with depth.
        centres = torch.tensor([-1, 1, -2 - depth, 2 + depth])[:, None]
        slopes = torch.tensor([3, 3, 2 / 3**depth, 2 / 3**depth])[:, None]
        distances = torch.arange(-self.REACH, self.REACH + 1)
        self.bias = nn.Parameter((-slopes * (distances - centres).abs()).clamp(min=-10))

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(mask.shape[1], device=mask.device)
        distances = (places - places[:, None]).clamp(-self.REACH, self.REACH) + self.REACH
        bias = self.bias.index_select(1, distances.flatten()).unflatten(1, distances.shape)
        bias = torch.where(mask[:, None, None], bias, -torch.inf)
        heads = self.attending(vectors).unflatten(2, (4, HEADS, -1))
        queries, keys, values, gates = heads.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        vectors = vectors + self.merge((functional.silu(gates) * attended).transpose(1, 2).flatten(2))
        gates, features = self.widen(vectors).chunk(2, 2)
        return vectors + self.narrow(functional.silu(gates) * features)


class RelativeTransformer(ContextLayer):
    """For labellers. From sinusoids, attention is slow to find a token's neighbours, and under a CRF, whose
    transitions bring some of what they would tell, it hardly has cause to."""

    def __init__(self, inputs: int, sizes: Sizes = USUAL_SIZES) -> None:
        super().__init__(sizes.hidden_size)
        self.project = nn.Sequential(nn.Linear(inputs, self.width), nn.LayerNorm(self.width))
        self.layers = nn.ModuleList(_RelativeBlock(self.width, depth) for depth in range(sizes.layers or 2))
        self.norm = nn.LayerNorm(self.width)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.project(vectors)
        for layer in self.layers:
            vectors = layer(vectors, mask)
        return self.norm(vectors), mask


CONTEXT_LAYERS: dict[str, type[ContextLayer]] = {
    "none": ContextLayer,
    "cnn": Cnn,
    "lstm": Lstm,
    "bilstm": BiLstm,
    "rcnn": Rcnn,
    "dpcnn": Dpcnn,
    "transformer": Transformer,
    "relative-transformer": RelativeTransformer,
}
