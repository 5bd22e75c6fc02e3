"""What the encoder learns from a row: its masked tokens, and the topic of the text around it."""

from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertForMaskedLM

from xylograph.models.device import training_precision
from xylograph.models.vocabulary import id_of

# Tokens on either side of a row that its topic is taken from, and the size of the phrases that predict it.
MARGIN = 96
PHRASE = 16


class Masked(NamedTuple):
    inputs: Tensor
    chosen: Tensor
    targets: Tensor


class Masker:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.cls, self.sep, self.mask = (id_of(tokenizer, token) for token in ("[CLS]", "[SEP]", "[MASK]"))
        self.vocab_size = tokenizer.get_vocab_size()

    def __call__(self, rows: np.ndarray, share: float, random: np.random.Generator) -> Masked:
        """As in BERT, a tenth of the chosen tokens is swapped and a tenth left. Each row has equally many."""
        count = max(round(share * rows.shape[1]), 1)
        chosen = np.sort(random.random(rows.shape).argsort(1)[:, :count], 1)
        targets = np.take_along_axis(rows, chosen, 1)
        fate = random.random(chosen.shape)
        others = np.where(fate < 0.9, random.integers(self.vocab_size, size=chosen.shape), targets)
        inputs = np.pad(rows, ((0, 0), (1, 1)), constant_values=((0, 0), (self.cls, self.sep)))
        np.put_along_axis(inputs, chosen + 1, np.where(fate < 0.8, self.mask, others), 1)
        return Masked(*map(torch.from_numpy, (inputs, chosen + 1, targets)))


class Objective(nn.Module):
    """Masked tokens alone teach a small encoder mostly spelling and grammar; classifiers need topics too."""

    rarity: Tensor
    prior: Tensor

    def __init__(self, model: BertForMaskedLM, counts: Tensor, separator: int, topic_weight: float) -> None:
        super().__init__()
        self.model = model
        self.separator = separator
        self.topic_weight = topic_weight
        if topic_weight:
            self.to_topic = nn.Linear(model.config.hidden_size, model.config.hidden_size, bias=False)
            nn.init.zeros_(self.to_topic.weight)
            # Frequent tokens say little about a topic, so they count less, as in word2vec.
            shares = (counts + 0.5) / counts.sum()
            rarity = (1e-4 / shares).sqrt().clamp(max=1)
            rarity[separator] = 1e-9
            self.register_buffer("rarity", rarity, persistent=False)
            self.register_buffer("prior", (shares * rarity).log(), persistent=False)

    def _topic_loss(self, hidden: Tensor, surroundings: Tensor) -> Tensor:
        """Each phrase's mean vector predicts the tokens near it in its own document."""
        phrases = functional.adaptive_avg_pool1d(
            hidden[:, 1:-1].mT.float(), max(hidden.shape[1] // PHRASE, 1)
        ).mT
        width, count = hidden.shape[1] - 2, phrases.shape[1]
        centres = MARGIN + ((torch.arange(count, device=hidden.device) + 0.5) * width / count).long()
        documents = (surroundings == self.separator).cumsum(1)
        weights = (documents[:, None] == documents[:, centres, None]) * self.rarity[surroundings][:, None]
        logits = self.to_topic(phrases) @ self.model.bert.embeddings.word_embeddings.weight.T
        likelihoods = (
            (logits.float() + self.prior).log_softmax(2).gather(2, surroundings[:, None].expand_as(weights))
        )
        return -((likelihoods * weights).sum(2) / (weights.sum(2) + 1e-3)).mean()

    def forward(self, batch: Masked, surroundings: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The loss to train on, and the masked-token loss within it."""
        inputs, chosen, targets = (part.to(self.model.device) for part in batch)
        with training_precision(self.model.device):
            hidden = self.model.bert(inputs).last_hidden_state
            # The vocabulary head is as costly as a layer, so it runs only on the chosen tokens.
            logits = self.model.cls(hidden.take_along_dim(chosen[..., None], 1))
            masked = functional.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())
            if surroundings is None or not self.topic_weight:
                return masked, masked.detach()
            topic = self._topic_loss(hidden, surroundings.to(hidden.device))
        return masked + self.topic_weight * topic, masked.detach()
