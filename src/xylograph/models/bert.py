"""A new, stock BERT, started so that it learns from few tokens."""

import math
from collections.abc import Iterable
from itertools import cycle
from typing import TypeVar

import numpy as np
import torch
from transformers import BertConfig, BertForMaskedLM
from transformers.utils import logging

from xylograph.models.cooccurrence import counted_vectors
from xylograph.models.device import attention_kernel, best_device

M = TypeVar("M", bound=torch.nn.Module)

_POSITION_DIMENSIONS = 32
_NOISE = 0.3
_HEAD_OFFSETS = (-1, 1, -2, 2)


def quiet_transformers() -> None:
    logging.set_verbosity_error()
    logging.disable_progress_bar()


def new_bert(layers: int, width: int, vocab_size: int, length: int, pad_id: int) -> BertForMaskedLM:
    config = BertConfig(
        vocab_size=vocab_size,
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=max(width // 64, 4),
        intermediate_size=4 * width,
        max_position_embeddings=length,
        pad_token_id=pad_id,
    )
    config._attn_implementation = attention_kernel(best_device())
    return BertForMaskedLM(config)


def with_dropout(model: M, share: float) -> M:
    """Dropout is very slow on a CPU, and masking regularises as well. The saved config keeps its rates."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = share
    return model


@torch.no_grad()
def start_locally(model: BertForMaskedLM, token_counts: torch.Tensor) -> None:
    """Point each head at a neighbour, which a default start takes millions of tokens to learn.

    The first dimensions hold position alone, as pairs of cosine and sine. A head's queries rotate them by its
    offset and its keys copy them, so the two agree best at that offset. Everything stays trainable.
    """
    config, size = model.config, _POSITION_DIMENSIONS
    length = config.max_position_embeddings
    slowest = 1 / (40 * max(length / 64, 1))
    frequencies = math.pi / 1.2 * slowest ** torch.linspace(0, 1, size // 2)
    angles = torch.arange(length)[:, None] * frequencies
    embeddings = model.bert.embeddings
    embeddings.position_embeddings.weight.zero_()
    embeddings.position_embeddings.weight[:, :size] = 0.04 * torch.stack(
        [angles.cos(), angles.sin()], 2
    ).flatten(1)
    embeddings.word_embeddings.weight[:, :size] = 0
    embeddings.token_type_embeddings.weight.zero_()
    head_width = config.hidden_size // config.num_attention_heads
    for layer in model.bert.encoder.layer:
        attention = layer.get_submodule("attention.self")
        query, key = attention.get_parameter("query.weight"), attention.get_parameter("key.weight")
        for first, offset in zip(range(0, config.hidden_size, head_width), cycle(_HEAD_OFFSETS)):
            turns = [
                torch.tensor([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
                for turn in (offset * frequencies).tolist()
            ]
            query[first : first + size, :size] = 1.1 * torch.block_diag(*turns)
            key[first : first + size, :size] = 1.1 * torch.eye(size)
    smoothed = token_counts + 0.5
    model.cls.predictions.decoder.bias.copy_((smoothed / smoothed.sum()).log())


@torch.no_grad()
def start_from_counts(
    model: BertForMaskedLM, token_counts: torch.Tensor, passages: Iterable[np.ndarray]
) -> None:
    """After `start_locally`: embeddings from the tokens' neighbours, and values that pass them on whole.

    The embeddings are also the output layer. Larger than usual, they let the first steps move the logits.
    """
    width, embeddings = model.config.hidden_size, model.bert.embeddings
    free = width - _POSITION_DIMENSIONS
    table = embeddings.word_embeddings.weight[:, _POSITION_DIMENSIONS:]
    table.mul_(_NOISE).add_(counted_vectors(passages, token_counts, free), alpha=0.02 * free**0.5)
    for each in (embeddings.word_embeddings, embeddings.position_embeddings):
        each.weight.mul_(64 / max(width, 256) ** 0.5)
    for layer in model.bert.encoder.layer:
        torch.nn.init.orthogonal_(layer.get_parameter("attention.self.value.weight"), 0.8)
