"""What turns a text into vectors: a table of its own, or a pretrained encoder."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from xylograph.core.errors import UserError
from xylograph.core.script import Script
from xylograph.models.device import attention_kernel, best_device
from xylograph.models.entries import Knowledge, extended, rows_from
from xylograph.models.vocabulary import id_of

TABLE_WIDTH = 128
TABLE_SCALE = 0.1
TABLE_WINDOW = 256
MAX_WINDOW = 512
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


@contextmanager
def _loading(name: str, advice: str) -> Iterator[None]:
    from xylograph.models.bert import quiet_transformers

    quiet_transformers()
    try:
        yield
    except Exception as error:  # each library on the way has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"{name} could not be loaded ({cause}). {advice}") from None


def load_pretrained_tokenizer(name: str, advice: str) -> Any:
    from transformers import AutoTokenizer

    with _loading(name, advice):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        tokenizer.backend_tokenizer.get_vocab_size()  # only a fast tokenizer gives offsets
    return tokenizer


def load_pretrained(name: str, kind: Any, advice: str) -> tuple[Any, Any]:
    """A model of this Auto class and its tokenizer, from a folder or the Hub. No code of theirs is run."""
    with _loading(name, advice):
        model = kind.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
    return model, load_pretrained_tokenizer(name, advice)


def spec_of(model: Any, tokenizer: Any) -> EmbedderSpec:
    framed = tokenizer("a", return_special_tokens_mask=True)
    ids, special = framed["input_ids"], framed["special_tokens_mask"]
    prefix, suffix = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]
    # RoBERTa's positions start after its padding index.
    padding = getattr(getattr(model, "embeddings", None), "padding_idx", None)
    unused = 0 if padding is None else padding + 1
    positions = getattr(model.config, "max_position_embeddings", MAX_WINDOW) - unused
    window = min(positions, tokenizer.model_max_length, MAX_WINDOW) - len(prefix) - len(suffix)
    config = {key: value for key, value in model.config.to_dict().items() if not key.startswith("_")}
    pad, mask = tokenizer.pad_token_id or 0, tokenizer.mask_token_id or 0
    return EmbedderSpec(model.config.hidden_size, window, prefix, suffix, pad, mask, len(tokenizer), config)


def pretrained_start(name: str) -> Start:
    from transformers import AutoModel

    model, tokenizer = load_pretrained(
        name, AutoModel, "Give --encoder a folder from `pretrain`, or a Hub name."
    )
    if tokenizer.mask_token_id is None or model.config.is_encoder_decoder:
        raise UserError(f"--encoder {name} is not a masked-language model. Give one of BERT's kind.")
    return Start(tokenizer.backend_tokenizer, spec_of(model, tokenizer), model.state_dict())


def with_units(start: Start, units: Iterable[str], script: Script) -> Start:
    """Gives each unit that would be [UNK] or bytes an entry."""
    assert start.weights and start.spec.config
    knowledge = Knowledge(start.tokenizer, script)
    lacking = [unit for unit in sorted(units) if knowledge.lacks(unit)]
    name = next((name for name in start.weights if re.search("(word|tok)_embeddings.weight$", name)), None)
    if not lacking or not name:
        return start
    tokenizer = extended(start.tokenizer, lacking, script)
    table = rows_from(start.weights[name], knowledge.sources(tokenizer))
    spec = replace(start.spec, vocab_size=len(table), config={**start.spec.config, "vocab_size": len(table)})
    return Start(tokenizer, spec, {**start.weights, name: table})


def default_rate(start: Start) -> float:
    """A wider encoder needs smaller steps: 3e-4 at width 256, and 3e-5 at 768."""
    return 3e-4 * (256 / start.spec.width) ** 2 if start.spec.config else FRESH_RATE
