"""Translates by paragraph, sentence and word. Each answer says what kind of thing it is."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import regex

from xylograph.experiment.model import saved_spec
from xylograph.retrieval.index import NgramIndex, cached_index, write_index
from xylograph.runtime.errors import UserError
from xylograph.runtime.folders import identify
from xylograph.runtime.textfile import read_json
from xylograph.text.offsets import UNSPACED
from xylograph.text.sentences import lacks_marks, sentence_edges
from xylograph.translation.drafter import Drafter
from xylograph.translation.memory import Memory
from xylograph.translation.parallel import Pair

GLOSSES, MEMORY = "glosses.json", "memory.parquet"
ATTESTED, LEAST_LIKENESS = 3, 0.4


def _run_on(sentences: Iterable[str]) -> str:
    return "".join(each if regex.match(UNSPACED, each) else f" {each}" for each in sentences).lstrip()


class Translator:
    def __init__(self, path: Path) -> None:
        if (found := identify(path)).kind != "translator":
            raise UserError(f"{path} holds no translator. Give the folder that `translate` wrote.")
        with saved_spec(folder := found.path) as (spec, script):
            self.script = script
            self.facts, self.glosses = spec["model"], read_json(folder / GLOSSES)
            self.drafter = Drafter.read(folder, script)
            pairs = [Pair(**row) for row in pq.read_table(folder / MEMORY).to_pylist()]
        index = cached_index(
            [folder],
            [folder / MEMORY],
            script,
            lambda out: write_index((pair.source for pair in pairs), script, out),
        )
        self.memory = Memory(pairs, NgramIndex(index, script))
        # The glosses list the commonest form first.
        self._glossed_forms = {
            script.common_form(unit): unit for unit, found in reversed(self.glosses.items()) if found
        }

    def _word(self, text: str, unit: str) -> dict[str, Any]:
        """Where the pairs lack this form, `form` names the variant whose glosses these are."""
        form = (
            unit if self.glosses.get(unit) else self._glossed_forms.get(self.script.common_form(unit), unit)
        )
        glosses = [{"text": gloss, "share": share} for gloss, share in self.glosses.get(form, [])]
        return {"text": text, "glosses": glosses} | ({"form": form} if form != unit else {})

    def _words(self, sentence: str) -> list[dict[str, Any]]:
        pre_tokens = ((each, self.script.units(each)) for each in self.script.pre_tokens(sentence))
        return [
            self._word(text, units[0])
            for text, units in pre_tokens
            if units and self.script.is_word(units[0])
        ]

    def _sentence(self, text: str, known: Pair | None, draft: str) -> dict[str, Any]:
        """`known` is the pair that this sentence is, as its neighbours or its length show."""
        known = known or self.memory.agreed(text)
        closest = [(known, 1.0)] if known else []
        closest += [each for each in self.memory.closest(text, ATTESTED) if each[0] != known]
        attested = [
            {**pair._asdict(), "similarity": round(likeness, 3)}
            for pair, likeness in closest[:ATTESTED]
            if likeness >= LEAST_LIKENESS
        ]
        lead: dict[str, str] | None = None
        if known:
            lead = {"kind": "attested", "text": known.target}
        elif (
            self.facts["trusted"]
            and self.facts["lead"] == "seq2seq"
            and any(map(self.script.is_word, self.script.units(text)))
        ):
            lead = {"kind": "draft", "text": draft}
        # An equal sentence that is not `known` is a stock phrase, whose translation belongs to its own story.
        elif self.facts["trusted"] and attested and attested[0]["similarity"] < 1:
            lead = {"kind": "nearest", "text": attested[0]["target"]}
        return {
            "text": text,
            "lead": lead,
            "attested": attested,
            "machine": draft,
            "words": self._words(text),
        }

    def _parts(self, text: str, anywhere: bool) -> Iterator[tuple[str, Pair | None]]:
        """The originals that the text holds, whatever their inner marks, and the sentences between them."""
        position = 0
        for start, end, pair in [*self.memory.within(text, anywhere), (len(text), len(text), None)]:
            between = text[position:start]
            yield from ((between[first:last], None) for first, last in sentence_edges(between, self.script))
            yield text[start:end], pair
            position = end

    def _paragraph(self, text: str, read: str, sentences: list[dict[str, Any]]) -> dict[str, Any]:
        leads, translation = [each["lead"] for each in sentences], None
        if leads and all(leads):
            kinds = {lead["kind"] for lead in leads}
            translation = {
                "kind": next(kind for kind in ("nearest", "draft", "attested") if kind in kinds),
                "text": _run_on(lead["text"].strip() for lead in leads),
            }
        punctuated = {"punctuated": read} if read != text else {}
        return {"text": text, **punctuated, "translation": translation, "sentences": sentences}

    def translate(
        self, paragraphs: Iterable[str], punctuate: Callable[[str], str] | None = None
    ) -> list[dict[str, Any]]:
        """A paragraph has a `translation` only where each of its sentences has a lead.

        `punctuate` gives its marks to a paragraph that has none.
        """
        divided = []
        for text in paragraphs:
            raw = lacks_marks(text, self.script)
            read = punctuate(text) if raw and punctuate else text
            divided.append(
                (text, read, [part for part in self._parts(read, anywhere=raw) if part[0].strip()])
            )
        drafts = iter(self.drafter([sentence for *_, parts in divided for sentence, _ in parts]))
        return [
            self._paragraph(text, read, [self._sentence(*part, next(drafts)) for part in parts])
            for text, read, parts in divided
        ]
