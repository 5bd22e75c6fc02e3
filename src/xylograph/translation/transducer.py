"""A sequence-to-sequence network that points at a unit of the original, and then copies or renders it.

The alignment teaches it where to point. Free attention would take hours of a CPU to learn that.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from xylograph.nn.layers import CONTEXT_LAYERS, Sizes, padded
from xylograph.translation.lexicon import RARE

# Rarer tokens can be copied, but not written. In the place of the rare entry stands the choice to copy.
WRITTEN, COPY = 3000, RARE
REACH, VISITS = 8, 4
# In writing: the places that are tried at each step, and how much their best token counts.
PLACES, SURENESS = 3, 0.6


def _mean_loss(logits: Tensor, gold: Tensor, asked: Tensor) -> Tensor:
    """Over the steps that are asked. Picking them out by the mask would make a GPU wait for the host."""
    gold = gold.masked_fill(~asked, -1).flatten()
    return functional.cross_entropy(logits.flatten(0, 1).float(), gold, ignore_index=-1)


class Transducer(nn.Module):
    copies: Tensor

    def __init__(self, units: int, tokens: int, size: int) -> None:
        """Each original ends in one more unit, which is pointed at to stop."""
        super().__init__()
        self.end, self.size, state = units, size, 2 * size
        self.register_buffer("copies", torch.zeros(units + 1, dtype=torch.long))
        self.units, self.tokens = nn.Embedding(units + 1, size), nn.Embedding(tokens, size)
        for table in (self.units, self.tokens):
            nn.init.normal_(table.weight, std=0.3)
        self.encoder = CONTEXT_LAYERS["bilstm"](size, Sizes(hidden_size=size))
        self.context = nn.Linear(self.encoder.width, size)
        self.decoder = nn.LSTM(2 * size, state, batch_first=True)
        self.query = nn.Linear(state, size + 2 * REACH + 1 + VISITS + 1)
        self.hidden = nn.Linear(state + 2 * size, state)
        self.stays = nn.Embedding(VISITS + 1, state)
        self.output = nn.Sequential(nn.GELU(), nn.Linear(state, size), nn.Linear(size, min(tokens, WRITTEN)))

    def _padded(self, sources: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        return padded([np.append(row, self.end) for row in sources])

    def _read(self, ids: Tensor, mask: Tensor) -> Tensor:
        vectors = self.units(ids)
        return vectors + self.context(self.encoder(vectors, mask)[0])

    def _states(
        self, memory: Tensor, said: Tensor, last: Tensor, carried: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        pointed = memory.take_along_dim(last.clamp(min=0)[..., None], 1) * (last >= 0)[..., None]
        return self.decoder(torch.cat([self.tokens(said), pointed], 2), carried)

    def _pointing(self, states: Tensor, memory: Tensor, mask: Tensor, last: Tensor, visits: Tensor) -> Tensor:
        """By content, by the distance from the last place, and by how often a place was rendered."""
        query, by_jump, by_visits = self.query(states).split([self.size, 2 * REACH + 1, VISITS + 1], 2)
        jumps = (torch.arange(mask.shape[1], device=mask.device) - last[..., None]).clamp(
            -REACH, REACH
        ) + REACH
        logits = query @ memory.mT / self.size**0.5 + 3 * (
            by_jump.gather(2, jumps) + by_visits.gather(2, visits)
        )
        return logits.masked_fill(~mask[:, None], -torch.inf)

    def _features(
        self, states: Tensor, ids: Tensor, memory: Tensor, places: Tensor, visits: Tensor
    ) -> Tensor:
        pointed = memory.take_along_dim(places[..., None], 1), self.units(ids.gather(1, places))
        return self.hidden(torch.cat([states, *pointed], 2)) + self.stays(
            visits.gather(2, places[..., None])[..., 0]
        )

    def batch(
        self, sources: Sequence[np.ndarray], targets: Sequence[np.ndarray], links: Sequence[np.ndarray]
    ) -> tuple[Tensor, ...]:
        """The arguments of `loss`, on the host."""
        ended = [np.append(places, len(row)) for places, row in zip(links, sources, strict=True)]
        return *self._padded(sources), *padded(ended), padded([np.append(row, RARE) for row in targets])[0]

    def loss(self, ids: Tensor, mask: Tensor, places: Tensor, steps: Tensor, tokens: Tensor) -> Tensor:
        memory = self._read(ids, mask)
        last = functional.pad(places[:, :-1], (1, 0), value=-1)
        chosen = functional.one_hot(places, mask.shape[1])
        visits = (chosen.cumsum(1) - chosen).clamp(max=VISITS)
        states, _ = self._states(memory, functional.pad(tokens[:, :-1], (1, 0)), last)
        pointing = _mean_loss(self._pointing(states, memory, mask, last, visits), places, steps)
        pointed = ids.gather(1, places)
        copied = self.copies[pointed] == tokens
        asked = steps & (pointed != self.end) & (copied | ((tokens != RARE) & (tokens < WRITTEN)))
        logits = self.output(self._features(states, ids, memory, places, visits))
        return pointing + _mean_loss(logits, tokens.masked_fill(copied, COPY), asked)

    @torch.inference_mode()
    def write(self, sources: Sequence[np.ndarray]) -> list[list[tuple[int, int]]]:
        """For each original, the places pointed at, each with its token or COPY.

        Each step takes the best of a few places with their tokens. Where the network knows that something
        belongs but not what, it would stutter. So a place is copied once, and no token is written twice.
        """
        ids, mask = (each.to(self.copies.device) for each in self._padded(sources))
        memory = self._read(ids, mask)
        said, last = ids.new_zeros(len(ids), 1), ids.new_full((len(ids), 1), -1)
        visits, copied, carried = torch.zeros_like(ids)[:, None], torch.zeros_like(mask), None
        going = torch.ones_like(mask[:, 0])
        written: list[list[tuple[int, int]]] = [[] for _ in sources]
        while going.any():
            states, carried = self._states(memory, said, last, carried)
            counted = visits.clamp(max=VISITS)
            # No place is rendered without end, so every row stops.
            open_places = mask & ((visits[:, 0] <= VISITS) | (ids == self.end))
            pointing = self._pointing(states, memory, open_places, last, counted)[:, 0].log_softmax(1)
            chances, places = pointing.topk(min(PLACES, pointing.shape[1]))
            states, counted = (each.expand(-1, places.shape[1], -1) for each in (states, counted))
            logits = self.output(self._features(states, ids, memory, places, counted)).log_softmax(2)
            pointed, tokens = ids.gather(1, places), torch.arange(logits.shape[2], device=ids.device)
            barred = (tokens == said[..., None]) | (tokens == self.copies[pointed][..., None])
            barred[..., COPY] = copied.gather(1, places)
            sureness, choices = logits.masked_fill(barred, -1e4).max(2)
            best = (chances + SURENESS * sureness * (pointed != self.end)).argmax(1, keepdim=True)
            last, choice, unit = (each.gather(1, best) for each in (places, choices, pointed))
            said = torch.where(choice == COPY, self.copies[unit], choice)
            copied.scatter_(1, last, copied.gather(1, last) | (choice == COPY))
            visits.scatter_add_(2, last[..., None], torch.ones_like(last)[..., None])
            going &= unit[:, 0] != self.end
            for row, step in zip(
                going.nonzero()[:, 0].tolist(), torch.cat([last, choice], 1)[going].tolist(), strict=True
            ):
                written[row].append(tuple(step))
        return written
