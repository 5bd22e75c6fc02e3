"""What turns sentences into draft translations, and our own network with its lexicon as one."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from safetensors import safe_open

from xylograph.nn.batching import batches_by_length
from xylograph.nn.device import best_device, prediction_budget
from xylograph.nn.weights import load_weights, save_weights
from xylograph.runtime.folders import WEIGHTS
from xylograph.runtime.textfile import read_json, write_json
from xylograph.text.script import Script
from xylograph.translation.lexicon import RARE, Lexicon, source_units
from xylograph.translation.transducer import COPY, Transducer

# The most units that are learnt from or drafted at once.
LONGEST = 100
_BATCH = 64
# Only a pretrained drafter has this file.
USAGE = "drafter.json"


def own_tokens(lexicon: Lexicon, script: Script) -> np.ndarray:
    """For each unit, the commonest token that is a form of it."""
    forms = {
        "".join(source_units(token, script)): number
        for number, token in reversed(list(enumerate(lexicon.tokens)))
    }
    return np.array([forms.get(unit, RARE) for unit in lexicon.units])


class Drafter:
    kind: ClassVar[str]
    network: Any
    batch: Callable[..., tuple[torch.Tensor, ...]]
    """From the ids of some originals and their translations to the arguments of `loss`, on the host."""
    loss: Callable[..., torch.Tensor]

    def __call__(self, sentences: Sequence[str]) -> list[str]:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    @classmethod
    def read(cls, folder: Path, script: Script) -> "Drafter":
        if not (folder / USAGE).is_file():
            return TransducerDrafter.read(folder, script)
        from xylograph.translation.pretrained import PretrainedDrafter

        return PretrainedDrafter.read(folder, script)


class TransducerDrafter(Drafter):
    kind = "transducer"

    def __init__(self, script: Script, lexicon: Lexicon, hidden_size: int) -> None:
        self.script, self.lexicon = script, lexicon
        self.network = Transducer(len(lexicon.units), len(lexicon.tokens), hidden_size)
        self.copies = own_tokens(lexicon, script)
        self.network.copies[:-1] = torch.from_numpy(self.copies)
        self.network.to(best_device())
        self.batch, self.loss = self.network.batch, self.network.loss

    def __call__(self, sentences: Sequence[str]) -> list[str]:
        parts = [
            (number, units[start : start + LONGEST])
            for number, units in enumerate(map(self.script.units, sentences))
            for start in range(0, len(units), LONGEST)
        ]
        ids = [self.lexicon.unit_ids(list(map(self.script.folded, units))) for _, units in parts]
        drafts = [""] * len(parts)
        budget = prediction_budget(_BATCH * LONGEST, self.network.size)
        for batch in batches_by_length(list(map(len, ids)), budget, most=budget // LONGEST):
            for part, steps in zip(
                batch, self.network.eval().write([ids[part] for part in batch]), strict=True
            ):
                tokens = (self.copies[ids[part][place]] if token == COPY else token for place, token in steps)
                # What has no token of its own is copied from the original.
                drafts[part] = "".join(
                    self.lexicon.tokens[token] or parts[part][1][place]
                    for token, (place, _) in zip(tokens, steps, strict=True)
                )
        whole = [""] * len(sentences)
        for (number, _), draft in zip(parts, drafts, strict=True):
            whole[number] += draft
        return [draft.strip() for draft in whole]

    def save(self, folder: Path) -> None:
        write_json(folder / "lexicon.json", asdict(self.lexicon))
        save_weights(self.network, folder)

    @classmethod
    def read(cls, folder: Path, script: Script) -> Self:
        with safe_open(folder / WEIGHTS, "np") as saved:
            hidden_size = saved.get_slice("units.weight").get_shape()[1]
        drafter = cls(script, Lexicon(**read_json(folder / "lexicon.json")), hidden_size)
        load_weights(drafter.network, folder)
        return drafter
