"""The arithmetic of a run. Weights, gradients and moments are always fp32."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from xylograph.models.device import best_device, has_bf16

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
FIRST_SCALE = 2.0**14
_DOUBLING_STEPS = 1000


def fastest_precision() -> str:
    kind = best_device().type
    return "bf16" if has_bf16(kind) else "fp16" if kind == "cuda" else "fp32"


class LossScale:
    """Keeps small fp16 gradients from vanishing.

    Each gradient is scaled back as it is made, before ZeRO shares and clips it.
    One that overflowed is dropped.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], scale: float) -> None:
        self.scale, self.overflowed = scale, torch.zeros((), dtype=torch.bool, device=best_device())
        for parameter in parameters:
            parameter.register_hook(self._scaled_back)

    def _scaled_back(self, gradient: Tensor) -> Tensor:
        finite = gradient.isfinite().all()
        self.overflowed |= ~finite
        return torch.where(finite, gradient / self.scale, 0)

    def update(self, overflowed: bool, step: int) -> float:
        self.scale *= 0.5 if overflowed else 2 if step % _DOUBLING_STEPS == 0 else 1
        self.overflowed.zero_()
        return self.scale
