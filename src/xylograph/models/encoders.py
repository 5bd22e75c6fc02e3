"""Encoders over embedded tokens. Each maps (vectors, mask) to the same, and padding changes no result."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 128


class Encoder(nn.Module):
    """Passes its input on."""

    def __init__(self, width: int) -> None:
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


class Cnn(Encoder):
    SPANS = (2, 3, 4)

    def __init__(self, inputs: int) -> None:
        super().__init__(WIDTH * len(self.SPANS))
        self.filters = nn.ModuleList(_Convolution(inputs, WIDTH, span) for span in self.SPANS)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return torch.cat([each(vectors, mask) for each in self.filters], 2).relu(), mask


class Lstm(Encoder):
    def __init__(self, inputs: int) -> None:
        super().__init__(2 * WIDTH)
        self.onward = nn.LSTM(inputs, self.width, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.onward(vectors)[0], mask


class BiLstm(Encoder):
    """Two one-way LSTMs, the second over each row reversed. Packing is nine times slower on a CPU."""

    def __init__(self, inputs: int) -> None:
        super().__init__(2 * WIDTH)
        self.onward = nn.LSTM(inputs, WIDTH, batch_first=True)
        self.backward = nn.LSTM(inputs, WIDTH, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        places = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)[..., None]
        backward = self.backward(vectors.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        return torch.cat([self.onward(vectors)[0], backward], 2), mask


class Rcnn(Encoder):
    def __init__(self, inputs: int) -> None:
        super().__init__(2 * WIDTH)
        self.context = BiLstm(inputs)
        self.join = nn.Linear(inputs + self.context.width, self.width)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.join(torch.cat([vectors, self.context(vectors, mask)[0]], 2)).tanh(), mask


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _Convolution(width, width, 3), _Convolution(width, width, 3)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return vectors + self.second(self.first(vectors.relu(), mask).relu(), mask)


class Dpcnn(Encoder):
    """A pyramid of fixed depth, so that a text's result does not depend on the longest in its batch."""

    LEVELS = 4

    def __init__(self, inputs: int) -> None:
        super().__init__(WIDTH)
        self.region = _Convolution(inputs, WIDTH, 3)
        self.levels = nn.ModuleList(_Residual(WIDTH) for _ in range(self.LEVELS))

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.region(vectors, mask)
        for depth, level in enumerate(self.levels):
            if depth:
                vectors = functional.max_pool1d(vectors.masked_fill(~mask[..., None], -1e4).mT, 3, 2, 1).mT
                mask = mask[:, ::2]
            vectors = level(vectors, mask)
        return vectors, mask


class Transformer(Encoder):
    def __init__(self, inputs: int) -> None:
        super().__init__(WIDTH)
        self.project = nn.Sequential(nn.Linear(inputs, WIDTH), nn.LayerNorm(WIDTH))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True)
            for _ in range(2)
        )
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        angles = torch.arange(mask.shape[1])[:, None] * 1e-4 ** torch.linspace(0, 1, WIDTH // 2)
        vectors = self.project(vectors) + torch.cat([angles.sin(), angles.cos()], 1).to(vectors.device)
        for layer in self.layers:
            vectors = layer(vectors, src_key_padding_mask=~mask)
        return self.norm(vectors), mask


ENCODERS: dict[str, type[Encoder]] = {
    "none": Encoder,
    "cnn": Cnn,
    "lstm": Lstm,
    "bilstm": BiLstm,
    "rcnn": Rcnn,
    "dpcnn": Dpcnn,
    "transformer": Transformer,
}
