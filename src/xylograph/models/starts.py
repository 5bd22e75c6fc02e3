"""The embeddings of one run, each made once, when a model first needs it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from xylograph.core.corpus import Corpus
from xylograph.core.script import Script
from xylograph.models.vocabulary import TextEncoder, count_units, unit_tokenizer

if TYPE_CHECKING:
    from xylograph.models.embedders import Start

MAX_UNKNOWN = 0.05
CLUSTERS = 128


class Starts:
    def __init__(
        self, script: Script, texts: Sequence[str], corpus: Corpus | None, vectors: str | None
    ) -> None:
        """`texts` are the training texts, and `vectors` a published file to use as fastText."""
        self.script, self.texts, self.corpus, self.vectors = script, texts, corpus, vectors
        self._made: dict[tuple[str, str], Start] = {}
        self._notes: dict[str, str] = {}

    def __call__(self, embedding: str, encoder: str = "") -> "Start":
        if (embedding, encoder) not in self._made:
            self._made[embedding, encoder] = self._pretrained(encoder) if encoder else self._table(embedding)
        return self._made[embedding, encoder]

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())

    @cached_property
    def _counts(self) -> Counter[str]:
        return count_units(self.texts, self.script)

    def _all_texts(self) -> Iterator[str]:
        return chain(self.corpus.texts() if self.corpus else [], self.texts)

    def _pretrained(self, encoder: str) -> "Start":
        from xylograph.models.entries import unknown_id
        from xylograph.models.pretrained import pretrained_start, with_units

        start = pretrained_start(encoder)
        ids = np.concatenate([*map(TextEncoder(start.tokenizer, self.script), self.texts[:2000])])
        if (unknown := float((ids == unknown_id(start.tokenizer)).mean())) > MAX_UNKNOWN:
            self._notes[encoder] = f"The encoder's vocabulary lacks {unknown:.0%} of the training tokens."
        return with_units(start, [unit for unit, count in self._counts.items() if count > 1], self.script)

    def _table(self, embedding: str) -> "Start":
        from xylograph.models import embedders, vectors

        if embedding == "random":
            return embedders.table_start(unit_tokenizer(self._counts, self.script))
        if embedding == "fasttext" and self.vectors:
            return vectors.published_start(self.vectors, self.texts, self.script)
        return vectors.trained_start(embedding, self._all_texts, self.script)

    def clusters(self, embedding: str) -> dict[str, int]:
        """Groups of units with like vectors: how a model that only counts can use them."""
        if not embedding:
            return {}
        from sklearn.cluster import KMeans
        from sklearn.preprocessing import normalize

        start = self(embedding)
        assert start.weights
        units = {
            unit: id for unit, id in sorted(start.tokenizer.get_vocab().items()) if self.script.is_word(unit)
        }
        vectors = normalize(start.weights["weight"].numpy()[list(units.values())])
        groups = KMeans(max(min(CLUSTERS, len(units) // 10), 1), random_state=0).fit_predict(vectors)
        return dict(zip(units, groups.tolist(), strict=True))
