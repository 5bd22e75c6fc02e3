"""What turns a text into vectors: a table of its own, or a pretrained encoder."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from xylograph.models.device import attention_kernel, best_device
from xylograph.models.vocabulary import id_of

TABLE_WIDTH = 128
TABLE_SCALE = 0.1
TABLE_WINDOW = 256
# The rate of every part that starts from nothing.
FRESH_RATE = 2e-3


@dataclass
class EmbedderSpec:
    width: int
    window: int
    """The most tokens of text that it takes at once."""
    prefix: list[int]
    suffix: list[int]
    pad: int
    mask: int
    vocab_size: int
    config: dict[str, Any] | None = None
    """The configuration of a Transformers model. Without one, the embedder is a table."""


def _transformer(config: dict[str, Any]) -> nn.Module:
    from transformers import AutoConfig, AutoModel

    from xylograph.models.bert import with_dropout

    kernel = attention_kernel(best_device())
    model = AutoModel.from_config(
        AutoConfig.for_model(**config), attn_implementation=kernel, dtype=torch.float32
    )
    if hasattr(model, "pooler"):
        model.pooler = None
    return with_dropout(model, 0) if best_device().type == "cpu" else model


class Embedder(nn.Module):
    def __init__(self, spec: EmbedderSpec) -> None:
        super().__init__()
        self.spec = spec
        self.inner = _transformer(spec.config) if spec.config else nn.Embedding(spec.vocab_size, spec.width)
        if isinstance(self.inner, nn.Embedding):
            nn.init.normal_(self.inner.weight, std=TABLE_SCALE)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return (
            self.inner(ids, attention_mask=mask.long()).last_hidden_state
            if self.spec.config
            else self.inner(ids)
        )


@dataclass
class Start:
    """All that a network needs to begin from an embedding."""

    tokenizer: Tokenizer
    spec: EmbedderSpec
    weights: dict[str, Tensor] | None = None

    def embedder(self) -> Embedder:
        embedder = Embedder(self.spec)
        if self.weights:
            embedder.inner.load_state_dict({name: self.weights[name] for name in embedder.inner.state_dict()})
        return embedder


def table_start(tokenizer: Tokenizer, vectors: np.ndarray | None = None) -> Start:
    pad, mask, separator = (id_of(tokenizer, token) for token in ("[PAD]", "[MASK]", "[SEP]"))
    width = TABLE_WIDTH if vectors is None else vectors.shape[1]
    spec = EmbedderSpec(width, TABLE_WINDOW, [], [separator], pad, mask, tokenizer.get_vocab_size())
    return Start(tokenizer, spec, None if vectors is None else {"weight": torch.from_numpy(vectors)})


def default_rate(start: Start) -> float:
    """A wider encoder needs smaller steps: 3e-4 at width 256, and 3e-5 at 768."""
    return 3e-4 * (256 / start.spec.width) ** 2 if start.spec.config else FRESH_RATE
