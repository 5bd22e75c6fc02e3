"""The one loop that trains a task's network, and stops it early on dev."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from xylograph.core.errors import UserError
from xylograph.core.progress import Ticker, clock, log
from xylograph.models.device import best_device, training_precision
from xylograph.models.optim import set_rate

_BATCHES_SORTED_TOGETHER = 30


class Verdict(NamedTuple):
    loss: float
    score: float


@dataclass
class Plan:
    name: str
    epochs: int
    batch: int
    patience: int
    minutes: float | None = None
    """The schedule is shortened to end by then."""
    keeps_last: bool = False
    """Whether the run goes to its end whatever dev says, as it must where dev is to score it fairly."""
    per_token: bool = False
    """Whether each token has a label. Only then is the dev score steady enough to pick the epoch."""


def batches(lengths: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Shuffled, but of like length within a batch, so that little is spent on padding."""
    order, span = random.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    if len(order) > span:
        groups = np.split(order, range(span, len(order), span))
        order = np.concatenate([group[np.argsort(lengths[group], kind="stable")] for group in groups])
    for start in random.permutation(range(0, len(order), size)):
        yield order[start : start + size]


def even_batches(lengths: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """As many batches, but of like numbers of tokens, for a loss that counts every token."""
    order = np.argsort(lengths * random.uniform(0.95, 1.05, len(lengths)))
    totals, count = lengths[order].cumsum(), math.ceil(len(lengths) / size)
    parts = np.split(order, np.searchsorted(totals, np.linspace(0, totals[-1], count + 1)[1:-1], "right"))
    return (parts[number] for number in random.permutation(count) if len(parts[number]))


def train(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    loss_of: Callable[[np.ndarray], Tensor],
    judge: Callable[[], Verdict],
    lengths: np.ndarray,
    plan: Plan,
    random: np.random.Generator,
) -> tuple[list[dict[str, float]], int]:
    """Leaves the network with the weights of its best epoch, and returns the curve and that epoch."""
    steps, step = plan.epochs * math.ceil(len(lengths) / plan.batch), 0
    curve: list[dict[str, float]] = []
    best_merit, best_epoch, best_weights = -math.inf, 0, {}
    telling, progress = Ticker(20), 0.0
    for epoch in range(1, plan.epochs + 1):
        network.train()
        losses = []
        for numbers in (even_batches if plan.per_token else batches)(lengths, plan.batch, random):
            step += 1
            progress = max((step - 0.5) / steps, telling.elapsed / 60 / (plan.minutes or math.inf))
            set_rate(optimizer, progress)
            with training_precision(best_device()):
                loss = loss_of(numbers)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise UserError(f"{plan.name}: the loss diverged. Lower --rate.")
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            if telling.due():
                left = clock(telling.elapsed * max(1 - progress, 0) / progress)
                log.info(
                    "%s: epoch %d of %d, loss %.3f, at most %s left",
                    plan.name,
                    epoch,
                    plan.epochs,
                    np.mean(losses),
                    left,
                )
            if progress >= 1:
                break
        verdict = judge()
        # The loss also settles a tie of scores.
        merit = verdict.score - 1e-6 * verdict.loss if plan.per_token else -verdict.loss
        curve.append(
            {
                "epoch": epoch,
                "train_loss": float(np.mean(losses)),
                "dev_loss": verdict.loss,
                "dev_score": verdict.score,
                "merit": merit,
            }
        )
        if merit > best_merit or plan.keeps_last:
            best_merit, best_epoch = merit, epoch
            best_weights = {name: value.detach().clone() for name, value in network.state_dict().items()}
        if epoch - best_epoch >= plan.patience or progress >= 1:
            break
    network.load_state_dict(best_weights)
    return curve, best_epoch
