"""The loss of a neural CRF."""

import numpy as np
import torch
from torch import Tensor, nn


class CrfLayer(nn.Module):
    """Sequences that `allowed` rules out have no probability. Both ends are open, as a window's are."""

    allowed: Tensor

    def __init__(self, allowed: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("allowed", torch.from_numpy(allowed), persistent=False)
        self.transitions = nn.Parameter(torch.zeros(allowed.shape))

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The negative log likelihood of the tags, summed over the rows."""
        with torch.autocast(emissions.device.type, enabled=False):
            scores = emissions.float().log_softmax(2)
            right = (scores.take_along_dim(tags[..., None], 2)[..., 0] * mask).sum()
            right = right + (self.transitions[tags[:, :-1], tags[:, 1:]] * mask[:, 1:]).sum()
            # In probabilities, scaled at each cell, a step is one matrix product.
            steps = self.transitions.exp() * self.allowed
            factors = (scores.exp() + 1e-20).unbind(1)
            forward, scales = torch.ones_like(factors[0]), []
            for cell, factor in enumerate(factors):
                forward = factor * (forward @ steps if cell else forward)
                scales.append(forward.sum(1, keepdim=True))
                forward = forward / scales[-1]
            return (torch.cat(scales, 1).log() * mask).sum() - right
