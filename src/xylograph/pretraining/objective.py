"""What the encoder learns from a sequence: its masked tokens, the topic around it, and its marks."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

# The tokens on either side that a topic is taken from, and the size of the phrases that predict it.
MARGIN = 96
PHRASE = 16
MARKS_WEIGHT = 5
_BERT_LAYOUT = ("bert", "roberta", "xlm-roberta", "camembert", "electra")


class PretrainingBatch(NamedTuple):
    inputs: Tensor
    """[sequence, length]"""
    chosen: Tensor
    """[sequence, masked]: the places in `inputs` that are asked for."""
    targets: Tensor
    surroundings: Tensor | None = None
    """[sequence, MARGIN + length - 2 + MARGIN]: the text around, and that within unmasked."""
    marks: Tensor | None = None


def _at(vectors: Tensor, places: Tensor) -> Tensor:
    return vectors.gather(1, places[..., None].expand(-1, -1, vectors.shape[2]))


def _to_bf16(module: nn.Module, inputs: Any, output: Tensor) -> Tensor:
    return output.bfloat16() if output.is_cpu and torch.is_autocast_enabled("cpu") else output


class Objective(nn.Module):
    """Masked tokens alone teach a small encoder mostly spelling and grammar; classifiers need topics too."""

    rarity: Tensor
    prior: Tensor

    def __init__(
        self,
        model: Any,
        counts: Tensor,
        separator: int,
        precision: torch.dtype = torch.float32,
        topic_weight: float = 0,
        mark_classes: int = 0,
    ) -> None:
        super().__init__()
        self.model, self.separator, self.precision = model, separator, precision
        self.topic_weight, width = topic_weight, model.config.hidden_size
        if topic_weight:
            self.to_topic = nn.Linear(width, model.get_input_embeddings().embedding_dim, bias=False)
            nn.init.zeros_(self.to_topic.weight)
            # Frequent tokens say little about a topic, so they count less, as in word2vec.
            shares = (counts + 0.5) / counts.sum()
            rarity = (1e-4 / shares).sqrt().clamp(max=1)
            rarity[separator] = 1e-9
            self.register_buffer("rarity", rarity, persistent=False)
            self.register_buffer("prior", (shares * rarity).log(), persistent=False)
        if mark_classes:
            self.to_mark = nn.Linear(width, mark_classes)
            nn.init.zeros_(self.to_mark.weight)
            nn.init.zeros_(self.to_mark.bias)
        self._skip_unasked()
        if precision == torch.bfloat16:
            # Or the residual stream stays fp32, and a CPU spends a tenth of a step converting it.
            getattr(model.base_model, "embeddings", nn.Identity()).register_forward_hook(_to_bf16)

    def _skip_unasked(self) -> None:
        """After the last attention, tokens no longer meet. Only the chosen ones go on to the costly rest."""
        body, kind = self.model.base_model, self.model.config.model_type
        if kind in _BERT_LAYOUT:
            body.encoder.layer[-1].attention.register_forward_hook(self._after_attention)
            return
        if kind == "modernbert":
            body.layers[-1].mlp.register_forward_pre_hook(lambda _, inputs: self._keep_chosen(*inputs))
            body.layers[-1].mlp.register_forward_hook(self._spread_chosen)
        body.register_forward_hook(self._after_body)

    def _keep_chosen(self, vectors: Tensor) -> Tensor:
        self._vectors = vectors
        return _at(vectors, self._chosen)

    def _spread_chosen(self, module: nn.Module, inputs: Any, output: Tensor) -> Tensor:
        places = self._chosen[..., None].expand_as(output)
        return output.new_zeros(self._vectors.shape).scatter_(1, places, output)

    def _after_attention(self, module: nn.Module, inputs: Any, output: Any) -> Any:
        return self._keep_chosen(output[0]), *output[1:]

    def _after_body(self, module: nn.Module, inputs: Any, output: Any) -> None:
        if self.model.config.model_type != "modernbert":
            self._vectors = output[0]
        output.last_hidden_state = _at(output[0], self._chosen)

    def _topic_loss(self, hidden: Tensor, surroundings: Tensor) -> Tensor:
        """Each phrase's mean vector predicts the tokens near it in its own document."""
        width = hidden.shape[1] - 2
        count = max(hidden.shape[1] // PHRASE, 1)
        numbers, places = (torch.arange(each, device=hidden.device) for each in (count, width))
        # A product, since Apple's GPUs have no adaptive pooling into parts of unequal size.
        within = (places * count < (numbers[:, None] + 1) * width) & (
            (places + 1) * count > numbers[:, None] * width
        )
        phrases = (within / within.sum(1, keepdim=True)) @ hidden[:, 1:-1]
        centres = MARGIN + ((numbers + 0.5) * width / count).long()
        if self.model.config.model_type in _BERT_LAYOUT:
            # Their classifiers read the first token, so it stands for the whole sequence.
            phrases = torch.cat([hidden[:, :1], phrases], 1)
            centres = torch.cat([centres[count // 2, None], centres])
        documents = (surroundings == self.separator).cumsum(1)
        weights = (documents[:, None] == documents[:, centres, None]) * self.rarity[surroundings][:, None]
        logits = self.to_topic(phrases) @ self.model.get_input_embeddings().weight.T
        likelihoods = (
            (logits.float() + self.prior).log_softmax(2).gather(2, surroundings[:, None].expand_as(weights))
        )
        return -((likelihoods * weights).sum(2) / (weights.sum(2) + 1e-3)).mean()

    def forward(self, batch: PretrainingBatch) -> tuple[Tensor, Tensor]:
        """The loss to train on, and the masked-token loss within it. Both are means over the sequences."""
        self._chosen = batch.chosen
        with torch.autocast(batch.inputs.device.type, self.precision, self.precision != torch.float32):
            logits = self.model(batch.inputs).logits
            loss = masked = functional.cross_entropy(logits.flatten(0, 1).float(), batch.targets.flatten())
            if batch.surroundings is not None:
                loss = loss + self.topic_weight * self._topic_loss(self._vectors, batch.surroundings)
            if batch.marks is not None:
                guesses = self.to_mark(self._vectors[:, 1:-1]).float().flatten(0, 1)
                each = functional.cross_entropy(guesses, batch.marks.flatten(), reduction="none")
                loss = loss + MARKS_WEIGHT * each.mean()
        return loss, masked.detach()
