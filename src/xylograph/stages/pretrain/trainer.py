"""One rank's model, data and optimiser, and a step of training."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForMaskedLM

from xylograph.core.textfile import read_json
from xylograph.models import bert
from xylograph.models.device import attention_kernel, best_device
from xylograph.models.optim import Muon, adamw, set_rate
from xylograph.models.vocabulary import load_tokenizer, special_ids
from xylograph.stages.pretrain import estimate
from xylograph.stages.pretrain.checkpoints import Checkpoint, stored_names
from xylograph.stages.pretrain.config import PretrainConfig
from xylograph.stages.pretrain.engine import DeepSpeedEngine, Engine
from xylograph.stages.pretrain.masking import Masked, Masker, Unpunctuator
from xylograph.stages.pretrain.objective import MARGIN, Batch, Objective
from xylograph.stages.pretrain.place import Place
from xylograph.stages.pretrain.precision import TYPES, LossScale, fastest_precision
from xylograph.stages.pretrain.ranks import has_deepspeed, summed
from xylograph.stages.pretrain.start import PREPARED, PRETRAINED
from xylograph.stages.pretrain.stream import JOINED, Stream

HELD_OUT_TOKENS, HELD_OUT_SHARE = 32_768, 0.15
COUNTED_TOKENS = 16_000_000


def held_out_batch(stream: Stream, masker: Masker) -> Masked:
    rows = stream.held_out_rows(HELD_OUT_TOKENS // stream.width)
    return masker(rows, HELD_OUT_SHARE, masker.noise(len(rows), stream.width, np.random.default_rng(0)))


class Trainer:
    def __init__(self, config: PretrainConfig, place: Place, tokenizer_folder: Path, work: Path) -> None:
        self.config, self.place, prepared = config, place, read_json(work / PREPARED)
        self.length, self.specials = prepared["length"], special_ids(tokenizer_folder)
        self.stream = Stream(work, self.length - 2, config.weights, config.seed)
        counts = torch.from_numpy(self.stream.counts).float()
        self.masker = Masker(self.specials, len(counts))
        self.held_out = held_out_batch(self.stream, self.masker)
        self.unpunctuator = None
        if config.unpunctuated:
            self.unpunctuator = Unpunctuator(load_tokenizer(tokenizer_folder), prepared["marks"])
        torch.manual_seed(config.seed)
        self.model = self._model(work, counts)
        self.precision = config.precision or fastest_precision()
        self.objective = Objective(
            self.model,
            counts,
            self.specials["sep"],
            TYPES[self.precision],
            config.topic or 0,
            self.unpunctuator.classes if self.unpunctuator else 0,
        )
        own_rows = math.ceil(config.rows / place.ranks)
        wanted = config.accumulate or estimate.parts_to_fit(self.model.config, self.length, own_rows)
        self.parts = min(wanted, own_rows)
        self.rows_at_once = math.ceil(own_rows / self.parts)
        self._stored = stored_names(self.model)

    def _model(self, work: Path, counts: Tensor) -> Any:
        config = self.config
        if config.encoder:
            kernel = attention_kernel(best_device())
            model = AutoModelForMaskedLM.from_pretrained(work / PRETRAINED, attn_implementation=kernel)
        else:
            model = bert.new_bert(*config.shape, len(counts), self.length, self.specials["pad"])
            if config.start != "random":
                bert.start_locally(model, counts)
            if config.start == "counted":
                # An SVD's rounding depends on its threads, and their number on that of the ranks.
                threads = torch.get_num_threads()
                torch.set_num_threads(1)
                bert.start_from_counts(model, counts, self.stream.passages(COUNTED_TOKENS))
                torch.set_num_threads(threads)
        model.config.architectures = [type(model).__name__]
        if config.activation_checkpointing:
            model.activation_checkpointing_enable()
        return bert.with_dropout(model, config.dropout)

    def _optimizer(self) -> torch.optim.Optimizer:
        rate = self.config.peak_rate(self.model.config.hidden_size)
        if self.config.optimizer == "adamw":
            return adamw([(self.objective.parameters(), rate)])
        layers = self.model.base_model.modules()
        matrices = dict.fromkeys(
            each.get_parameter("weight") for each in layers if isinstance(each, torch.nn.Linear)
        )
        others = [parameter for parameter in self.objective.parameters() if parameter not in matrices]
        return Muon(matrices, rate, [(others, rate)])

    def start(self, checkpoint: Checkpoint | None, loss_scale: float) -> None:
        if checkpoint:
            weights = {f"model.{name}": value for name, value in checkpoint.weights.items()}
            self.objective.load_state_dict(weights | checkpoint.rest, strict=False)
        self.objective.to(best_device()).train()
        self.optimizer = self._optimizer()
        parts = self.objective, self.optimizer
        self.engine = DeepSpeedEngine(*parts, self.config.zero) if has_deepspeed() else Engine(*parts)
        self.scale = LossScale(self.objective.parameters(), loss_scale) if self.precision == "fp16" else None
        if checkpoint:
            # A step at a rate of 0 changes no weight, and makes the moments that are to be overwritten.
            for group in self.optimizer.param_groups:
                group["lr"] = 0.0
            self.engine.backward(0 * self.engine.forward(self._batch(0, np.arange(1), 0))[0])
            self.engine.step()
            self.engine.restore_moments(checkpoint.rest, checkpoint.state["step"])

    def _own(self, rows: int, parts: int) -> list[tuple[np.ndarray, float]]:
        """This rank's parts of the rows, each with its share of them. Under ZeRO no rank may sit one out."""
        split = np.array_split(np.arange(rows), parts * self.place.ranks)[self.place.rank :: self.place.ranks]
        return [(part if len(part) else np.arange(1), len(part) / rows) for part in split]

    def _batch(self, step: int, numbers: np.ndarray, progress: float) -> Batch:
        config, stream = self.config, self.stream
        random = np.random.default_rng([config.seed, step, 1])
        noise = self.masker.noise(config.rows, stream.width, random)[numbers]
        starts = stream.starts((step * config.rows + numbers).tolist())
        if self.unpunctuator:
            stripped = random.random(config.rows)[numbers] < config.unpunctuated
            rows, marks = self.unpunctuator(stream.read(starts, after=stream.width), stripped, stream.width)
        else:
            rows, marks = stream.read(starts), None
        masked = self.masker(rows, config.masked_share(progress), noise, spans=config.mask == "span")
        surroundings = (
            torch.from_numpy(stream.read(starts, MARGIN, MARGIN) & ~JOINED) if config.topic else None
        )
        return Batch(masked, surroundings, marks)

    def step(self, step: int, progress: float) -> float:
        """Returns this rank's part of the masked-token loss."""
        config, total = self.config, 0.0
        set_rate(self.optimizer, progress, config.warmup, config.cooldown)
        torch.manual_seed(np.random.default_rng([config.seed, step, 2, self.place.rank]).integers(2**62))
        for numbers, share in self._own(config.rows, self.parts):
            loss, masked = self.engine.forward(self._batch(step, numbers, progress))
            # DeepSpeed takes the mean over the ranks.
            self.engine.backward(loss * share * self.place.ranks * (self.scale.scale if self.scale else 1))
            total += masked * share
        self.engine.step()
        return float(total)

    @torch.no_grad()
    def held_out_loss(self, most_rows: int = HELD_OUT_TOKENS) -> float:
        self.objective.eval()
        rows, total = min(len(self.held_out.inputs), most_rows), 0.0
        for numbers, share in self._own(rows, math.ceil(rows / self.rows_at_once / self.place.ranks)):
            total += self.engine.forward(Batch(Masked(*(part[numbers] for part in self.held_out))))[1] * share
        self.objective.train()
        return summed(total)[0]

    def gathered(self, moments: bool) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The model's weights, and the rest of a checkpoint. All ranks take part; the first gets them."""
        rest = {name: value.cpu() for name, value in self.engine.tensors(moments) if self.place.rank == 0}
        buffers = dict(self.model.named_buffers())
        weights = {name: rest.pop(f"model.{name}", buffers.get(name)) for name in self._stored}
        return {name: value for name, value in weights.items() if value is not None}, rest
