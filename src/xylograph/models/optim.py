"""The optimiser and the schedule that all training shares."""

from collections.abc import Iterable

import torch
from torch import nn

WARMUP = 0.05


def adamw(groups: Iterable[tuple[Iterable[nn.Parameter], float]], decay: float = 0.01) -> torch.optim.AdamW:
    """Each group is some parameters and their peak rate. Biases and norms do not decay."""
    split = []
    for parameters, rate in groups:
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        for matrices in (True, False):
            if chosen := [parameter for parameter in trained if (parameter.ndim > 1) == matrices]:
                split.append({"params": chosen, "lr": rate, "peak": rate, "weight_decay": decay * matrices})
    return torch.optim.AdamW(split, betas=(0.9, 0.98), eps=1e-7, fused=True)


def set_rate(optimizer: torch.optim.Optimizer, progress: float) -> None:
    """Up in a line, then down in a line. `progress` runs from 0 to 1, in steps or in time."""
    share = min(progress / WARMUP, (1 - progress) / (1 - WARMUP))
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * max(share, 0.01)
