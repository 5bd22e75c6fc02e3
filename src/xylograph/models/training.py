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


def batches(lengths: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Shuffled, but of like length within a batch, so that little is spent on padding."""
    order, span = random.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    if len(order) > span:
        groups = np.split(order, range(span, len(order), span))
        order = np.concatenate([group[np.argsort(lengths[group], kind="stable")] for group in groups])
    for start in random.permutation(range(0, len(order), size)):
        yield order[start : start + size]


def train(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    loss_of: Callable[[np.ndarray], Tensor],
    judge: Callable[[], Verdict],
    lengths: np.ndarray,
    plan: Plan,
    random: np.random.Generator,
) -> list[dict[str, float]]:
    """Leaves the network with the weights of its best epoch, and returns the learning curve."""
    steps, step = plan.epochs * math.ceil(len(lengths) / plan.batch), 0
    curve: list[dict[str, float]] = []
    best_loss, best_epoch, best_weights = math.inf, 0, {}
    telling = Ticker(20)
    for epoch in range(1, plan.epochs + 1):
        network.train()
        losses = []
        for numbers in batches(lengths, plan.batch, random):
            step += 1
            set_rate(optimizer, (step - 0.5) / steps)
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
                left = clock(telling.elapsed * (steps - step) / step)
                log.info(
                    "%s: epoch %d of %d, loss %.3f, at most %s left",
                    plan.name,
                    epoch,
                    plan.epochs,
                    np.mean(losses),
                    left,
                )
        verdict = judge()
        curve.append(
            {
                "epoch": epoch,
                "train_loss": float(np.mean(losses)),
                "dev_loss": verdict.loss,
                "dev_score": verdict.score,
            }
        )
        # The loss picks the epoch: on a dev set of usual size, the score is too noisy to.
        if verdict.loss < best_loss:
            best_loss, best_epoch = verdict.loss, epoch
            best_weights = {name: value.detach().clone() for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= plan.patience:
            break
    network.load_state_dict(best_weights)
    return curve
