"""What turns a text into vectors: a table of its own, or a pretrained encoder."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from xylograph.core.errors import UserError
from xylograph.models.device import attention_kernel, best_device
from xylograph.models.vocabulary import id_of

TABLE_WIDTH = 128
TABLE_SCALE = 0.1
TABLE_WINDOW = 256
MAX_WINDOW = 512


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

    from xylograph.models.bert import without_dropout

    kernel = attention_kernel(best_device())
    model = AutoModel.from_config(
        AutoConfig.for_model(**config), attn_implementation=kernel, dtype=torch.float32
    )
    if hasattr(model, "pooler"):
        model.pooler = None
    return without_dropout(model) if best_device().type == "cpu" else model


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


def pretrained_start(name: str) -> Start:
    """An encoder from a folder or the Hub. No code that comes with it is run."""
    from transformers import AutoModel, AutoTokenizer

    from xylograph.models.bert import quiet_transformers

    quiet_transformers()
    try:
        model = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        backend = tokenizer.backend_tokenizer
    except Exception as error:  # each library on the way has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"--encoder {name} could not be loaded ({cause}). Give a folder from `pretrain`, or a Hub name."
        ) from None
    if tokenizer.mask_token_id is None or model.config.is_encoder_decoder:
        raise UserError(f"--encoder {name} is not a masked-language model. Give one of BERT's kind.")
    framed = tokenizer(tokenizer.mask_token)["input_ids"]
    middle = framed.index(tokenizer.mask_token_id)
    prefix, suffix = (
        [id for id in side if id in tokenizer.all_special_ids]
        for side in (framed[:middle], framed[middle + 1 :])
    )
    # RoBERTa's positions start after its padding index.
    unused = getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1
    positions = getattr(model.config, "max_position_embeddings", MAX_WINDOW) - unused
    window = min(positions, tokenizer.model_max_length, MAX_WINDOW) - len(prefix) - len(suffix)
    config = {key: value for key, value in model.config.to_dict().items() if not key.startswith("_")}
    spec = EmbedderSpec(
        model.config.hidden_size,
        window,
        prefix,
        suffix,
        tokenizer.pad_token_id or 0,
        tokenizer.mask_token_id,
        len(tokenizer),
        config,
    )
    return Start(backend, spec, model.state_dict())
