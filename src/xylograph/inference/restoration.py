"""Proposes readings for the gaps in a text, with a masked-language model."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from xylograph.core.errors import UserError
from xylograph.core.foreign import fitting_script, known_script, refuse_other_script
from xylograph.core.places import encoder_place
from xylograph.core.script import Script
from xylograph.core.spans.lost import BOXES, lost_pattern
from xylograph.core.spans.view import Layout, View
from xylograph.core.spans.writing import inserted
from xylograph.inference.gaps import LONGEST_GAP, Mark, gaps_of, marks_in, size_of
from xylograph.inference.settings import RestoreSettings
from xylograph.models.device import best_device
from xylograph.models.pretrained import load_pretrained, spec_of
from xylograph.models.vocabulary import TextEncoder

# Tokens of context, on both sides together, and the readings that are followed up.
CONTEXT, BEAM = 96, 10
SHOWN = 3


class Restorer:
    def __init__(self, name: str, script: Script, settings: RestoreSettings) -> None:
        advice = "Give a folder from `pretrain`, or the Hub name of a masked-language model."
        model, tokenizer = load_pretrained(encoder_place(name, "MODEL"), AutoModelForMaskedLM, advice)
        kinds = model.config.architectures or []
        if tokenizer.mask_token_id is None or not any(
            kind.endswith(("MaskedLM", "PreTraining")) for kind in kinds
        ):
            raise UserError(f"{name} cannot fill gaps. {advice}")
        self.model, self.spec = model.to(best_device()).eval(), spec_of(model.base_model, tokenizer)
        self.script, self.top = script, settings.top
        self.encode = TextEncoder(tokenizer.backend_tokenizer, script)
        self.pattern = lost_pattern([*settings.lost, *script.profile.lost, BOXES])
        self.layout = Layout(settings.page_marks, settings.running)
        self.units = {id: unit for unit, id in self._whole_units(tokenizer.get_vocab()).items()}
        if not self.units:
            raise UserError(f"{name} knows no {script.profile.name}. Check the model and --language.")
        self._ids = torch.tensor(list(self.units), device=best_device())

    def _whole_units(self, entries: dict[str, int]) -> dict[str, int]:
        """Sorted so that words take their entry with a word-start sign, and characters the one without."""
        script, units = self.script, {}
        for entry, id in sorted(entries.items(), reverse=not script.syllabic):
            unit = entry.removeprefix("▁")
            if script.is_word(unit) and len(script.units(unit)) == 1:
                units[unit] = id
        return units

    @torch.inference_mode()
    def _search(self, ids: np.ndarray, slots: np.ndarray) -> list[tuple[list[str], float]]:
        """A beam search from the left. Each slot is guessed with the earlier guesses in place."""
        spec, room = self.spec, min(self.spec.window, CONTEXT)
        first = int(max(min((slots[0] + slots[-1] + 1 - room) // 2, len(ids) - room), 0))
        rows = torch.tensor(
            [[*spec.prefix, *ids[first : first + room].tolist(), *spec.suffix]], device=best_device()
        )
        places, scores = (slots - first + len(spec.prefix)).tolist(), torch.zeros(1, device=best_device())
        for place in places:
            logits = torch.cat([self.model(part).logits[:, place, self._ids] for part in rows.split(BEAM)])
            joint = (scores[:, None] + logits.log_softmax(1)).flatten()
            scores, best = joint.topk(min(max(self.top, BEAM), len(joint)))
            rows = rows[best // len(self._ids)]
            rows[:, place] = self._ids[best % len(self._ids)]
        found = zip(rows[: self.top, places].tolist(), scores.tolist(), strict=False)
        return [([self.units[id] for id in row], math.exp(score)) for row, score in found]

    def _masked(self, text: str, marks: Sequence[Mark]) -> tuple[np.ndarray, list[np.ndarray]]:
        """The text's ids with masks for what is lost, and where each mark's masks are."""
        parts, slots, position, length = [], [], 0, 0
        for mark in marks:
            before, size = self.encode(text[position : mark.start]), min(mark.size or 1, LONGEST_GAP)
            parts += [before, np.full(size, self.spec.mask)]
            slots.append(length + len(before) + np.arange(size))
            position, length = mark.end, length + len(before) + size
        return np.concatenate([*parts, self.encode(text[position:])]), slots

    def _reading(
        self, text: str, marks: Sequence[Mark], units: list[str], probability: float
    ) -> dict[str, Any]:
        left = iter(units)
        proposed = [self.script.joiner.join(islice(left, mark.size)) for mark in marks]
        between = [text[one.end : other.start] or self.script.joiner for one, other in pairwise(marks)]
        whole = "".join(guess + kept for guess, kept in zip(proposed, [*between, ""], strict=True))
        return {"text": whole, "proposed": proposed, "probability": float(f"{probability:.4g}")}

    def __call__(self, text: str) -> dict[str, Any]:
        view = View(text, self.layout, self.script.joiner)
        marks, gaps = marks_in(view.text, self.pattern), []
        ids, slots = self._masked(view.text, marks) if marks else (np.zeros(0), [])
        for numbers in gaps_of(view.text, marks, self.script):
            own, places = marks[numbers.start : numbers.stop], np.concatenate([slots[n] for n in numbers])
            (start, end), size = view.place(own[0].start, own[-1].end), size_of(own)
            gap = {"start": start, "end": end, "text": text[start:end], "size": size}
            if not size:
                gaps.append({**gap, "readings": [], "note": "The edition does not say how much is lost."})
            elif size > LONGEST_GAP or places[-1] - places[0] >= min(self.spec.window, CONTEXT):
                gaps.append({**gap, "readings": [], "note": "Too much is lost to propose a reading."})
            else:
                readings = [self._reading(view.text, own, *each) for each in self._search(ids, places)]
                gaps.append({**gap, "readings": readings})
        return {"text": text, "gaps": gaps}


def restore_texts(
    model: str, texts: Sequence[str], name: str, settings: RestoreSettings
) -> Iterator[dict[str, Any]]:
    if not any(map(str.strip, texts)):
        raise UserError(f"{name} is empty. Give a text with gaps such as □.")
    script = known_script(Path(model), settings.language) or fitting_script("\n".join(texts), name)
    refuse_other_script(texts, name, script)
    return map(Restorer(model, script, settings), texts)


def readable(record: dict[str, Any]) -> str:
    """The text as it was, with the best readings after each gap: `□⟦德? 41% | 道? 12%⟧`."""

    def proposals(gap: dict[str, Any]) -> str:
        return " | ".join(f"{each['text']}? {each['probability']:.0%}" for each in gap["readings"][:SHOWN])

    return inserted(
        record["text"], ((gap["end"], f"⟦{proposals(gap)}⟧") for gap in record["gaps"] if gap["readings"])
    )
