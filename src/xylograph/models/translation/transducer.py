"""A sequence-to-sequence network that points at a unit of the original, and then copies or renders it.

The alignment teaches it where to point. Free attention would take hours of a CPU to learn that.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from xylograph.models.encoders import ENCODERS
from xylograph.models.labelling.windows import padded
from xylograph.models.translation.lexicon import RARE

WIDTH, STATE = 128, 256
# Rarer tokens can be copied, but not written. In the place of the rare entry stands the choice to copy.
WRITTEN, COPY = 3000, RARE
REACH, VISITS = 8, 4


class Transducer(nn.Module):
    copies: Tensor

    def __init__(self, units: int, tokens: int) -> None:
        """Each original ends in one more unit, which is pointed at to stop."""
        super().__init__()
        self.end = units
        self.register_buffer("copies", torch.zeros(units + 1, dtype=torch.long))
        self.units, self.tokens = nn.Embedding(units + 1, WIDTH), nn.Embedding(tokens, WIDTH)
        for table in (self.units, self.tokens):
            nn.init.normal_(table.weight, std=0.3)
        self.encoder = ENCODERS["bilstm"](WIDTH)
        self.context = nn.Linear(self.encoder.width, WIDTH)
        self.decoder = nn.LSTM(2 * WIDTH, STATE, batch_first=True)
        self.query = nn.Linear(STATE, WIDTH + 2 * REACH + 1 + VISITS + 1)
        self.hidden = nn.Linear(STATE + 2 * WIDTH, STATE)
        self.stays = nn.Embedding(VISITS + 1, STATE)
        self.output = nn.Sequential(
            nn.GELU(), nn.Linear(STATE, WIDTH), nn.Linear(WIDTH, min(tokens, WRITTEN))
        )

    def _read(self, sources: Sequence[np.ndarray]) -> tuple[Tensor, Tensor, Tensor]:
        ids, mask = (
            each.to(self.copies.device) for each in padded([np.append(row, self.end) for row in sources])
        )
        vectors = self.units(ids)
        return ids, vectors + self.context(self.encoder(vectors, mask)[0]), mask

    def _states(
        self, memory: Tensor, said: Tensor, last: Tensor, carried: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        pointed = memory.take_along_dim(last.clamp(min=0)[..., None], 1) * (last >= 0)[..., None]
        return self.decoder(torch.cat([self.tokens(said), pointed], 2), carried)

    def _pointing(self, states: Tensor, memory: Tensor, mask: Tensor, last: Tensor, visits: Tensor) -> Tensor:
        """By content, by the distance from the last place, and by how often a place was rendered."""
        query, by_jump, by_visits = self.query(states).split([WIDTH, 2 * REACH + 1, VISITS + 1], 2)
        jumps = (torch.arange(mask.shape[1], device=mask.device) - last[..., None]).clamp(
            -REACH, REACH
        ) + REACH
        logits = query @ memory.mT / WIDTH**0.5 + 3 * (by_jump.gather(2, jumps) + by_visits.gather(2, visits))
        return logits.masked_fill(~mask[:, None], -torch.inf)

    def _features(
        self, states: Tensor, ids: Tensor, memory: Tensor, places: Tensor, visits: Tensor
    ) -> Tensor:
        pointed = memory.take_along_dim(places[..., None], 1), self.units(ids.gather(1, places))
        return self.hidden(torch.cat([states, *pointed], 2)) + self.stays(
            visits.gather(2, places[..., None])[..., 0]
        )

    def loss(
        self, sources: Sequence[np.ndarray], targets: Sequence[np.ndarray], links: Sequence[np.ndarray]
    ) -> Tensor:
        ids, memory, mask = self._read(sources)
        ended = [np.append(places, len(row)) for places, row in zip(links, sources, strict=True)]
        places, steps = (each.to(mask.device) for each in padded(ended))
        tokens = padded([np.append(row, RARE) for row in targets])[0].to(mask.device)
        last = functional.pad(places[:, :-1], (1, 0), value=-1)
        chosen = functional.one_hot(places, mask.shape[1])
        visits = (chosen.cumsum(1) - chosen).clamp(max=VISITS)
        states, _ = self._states(memory, functional.pad(tokens[:, :-1], (1, 0)), last)
        pointing = functional.cross_entropy(
            self._pointing(states, memory, mask, last, visits)[steps].float(), places[steps]
        )
        pointed = ids.gather(1, places)
        copied = self.copies[pointed] == tokens
        asked = steps & (pointed != self.end) & (copied | ((tokens != RARE) & (tokens < WRITTEN)))
        logits = self.output(self._features(states, ids, memory, places, visits)[asked])
        return pointing + functional.cross_entropy(logits.float(), tokens.masked_fill(copied, COPY)[asked])

    @torch.inference_mode()
    def write(self, sources: Sequence[np.ndarray]) -> list[list[tuple[int, int]]]:
        """For each original, the places pointed at, each with its token or COPY. Greedy."""
        ids, memory, mask = self._read(sources)
        said, last = ids.new_zeros(len(ids), 1), ids.new_full((len(ids), 1), -1)
        visits, carried = torch.zeros_like(ids)[:, None], None
        going, written = torch.ones_like(mask[:, 0]), [[] for _ in sources]  # type: ignore[var-annotated]
        while going.any():
            states, carried = self._states(memory, said, last, carried)
            counted = visits.clamp(max=VISITS)
            # No place is rendered without end, so every row stops.
            open_places = mask & ((visits[:, 0] <= VISITS) | (ids == self.end))
            last = self._pointing(states, memory, open_places, last, counted).argmax(2)
            choice = self.output(self._features(states, ids, memory, last, counted)).argmax(2)
            said = torch.where(choice == COPY, self.copies[ids.gather(1, last)], choice)
            visits = visits.scatter_add(2, last[..., None], torch.ones_like(visits))
            going &= ids.gather(1, last)[:, 0] != self.end
            for row, place, token in zip(
                going.nonzero()[:, 0].tolist(),
                last[going, 0].tolist(),
                choice[going, 0].tolist(),
                strict=True,
            ):
                written[row].append((place, token))
        return written
