"""The embeddings of one run, each made once, when a model first needs it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from xylograph.data.cache import cached
from xylograph.data.corpus import Corpus
from xylograph.runtime.errors import UserError
from xylograph.runtime.folders import WEIGHTS, encoder_place
from xylograph.text.script import Script
from xylograph.tokenization.vocabulary import TextEncoder, count_units, load_tokenizer, unit_tokenizer

if TYPE_CHECKING:
    from xylograph.nn.backbones import EmbeddingSource

MAX_UNKNOWN = 0.05
CLUSTERS = 128
# Raised when vectors come out differently, so that those in the cache are made again.
_METHODS_VERSION = 2


class EmbeddingSources:
    def __init__(
        self,
        script: Script,
        texts: Sequence[str],
        corpus: Corpus | None,
        vectors: str | None,
        width: int | None = None,
    ) -> None:
        """`texts` are the training texts, and `vectors` a published file to use as fastText."""
        self.width = width
        self.script, self.texts, self.corpus, self.vectors = script, texts, corpus, vectors
        self._made: dict[tuple[str, str], EmbeddingSource] = {}
        self._notes: dict[str, str] = {}

    def __call__(self, embedding: str, encoder: str = "") -> "EmbeddingSource":
        if (embedding, encoder) not in self._made:
            self._made[embedding, encoder] = (
                self._pretrained(encoder_place(encoder)) if encoder else self._table(embedding)
            )
        return self._made[embedding, encoder]

    def check(self, embedding: str, encoder: str) -> None:
        """What the user named is opened first, so that a mistake in it costs no training."""
        if embedding == "radical" and not (profile := self.script.profile).radicals:
            raise UserError(f"The profile of {profile.name} has no radicals. Give --embedding word2vec.")
        if encoder or (embedding == "fasttext" and self.vectors):
            self(embedding, encoder)

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())

    @cached_property
    def _counts(self) -> Counter[str]:
        return count_units(self.texts, self.script)

    def _all_texts(self) -> Iterator[str]:
        return chain(self.corpus.texts() if self.corpus else [], self.texts)

    def _pretrained(self, encoder: str) -> "EmbeddingSource":
        from xylograph.nn.pretrained import for_script, pretrained_source, with_units
        from xylograph.tokenization.extension import unknown_id

        source = for_script(pretrained_source(encoder), self.texts, self.script)
        ids = np.concatenate([*map(TextEncoder(source.tokenizer, self.script), self.texts[:2000])])
        if (unknown := float((ids == unknown_id(source.tokenizer)).mean())) > MAX_UNKNOWN:
            self._notes[encoder] = f"The encoder's vocabulary lacks {unknown:.0%} of the training tokens."
        return with_units(source, [unit for unit, count in self._counts.items() if count > 1], self.script)

    def _table(self, embedding: str) -> "EmbeddingSource":
        from xylograph.nn.backbones import TABLE_WIDTH, table_source

        width = self.width or TABLE_WIDTH
        if embedding == "random":
            return table_source(unit_tokenizer(self._counts, self.script), width=width)
        from xylograph.nn.vectors import published_source, trained_source

        if embedding == "fasttext" and self.vectors:
            return published_source(self.vectors, self.texts, self.script)
        if not (corpus := self.corpus):
            return trained_source(embedding, self._all_texts, self.script, width)

        def write(folder: Path) -> None:
            source = trained_source(embedding, self._all_texts, self.script, width)
            assert source.weights
            source.tokenizer.save(str(folder / "tokenizer.json"))
            save_file({"vectors": source.weights["weight"].numpy()}, folder / WEIGHTS)

        # A pass over a corpus takes minutes, so later runs on the same texts find the vectors in the cache.
        owner = [[str(Path(path).resolve()) for path in corpus.paths], embedding, width, self.texts]
        settings = [_METHODS_VERSION, self.script.profile.digest(), corpus.encoding]
        folder = cached("vectors", owner, corpus.files, settings, write)
        try:
            return table_source(load_tokenizer(folder), load_file(folder / WEIGHTS)["vectors"])
        except (OSError, SafetensorError, UserError):
            raise UserError(
                f"The vectors in {folder} are damaged. Delete that folder and try again."
            ) from None

    def clusters(self, embedding: str) -> dict[str, int]:
        """Groups of units with like vectors: how a model that only counts can use them."""
        if not embedding:
            return {}
        from sklearn.cluster import KMeans
        from sklearn.preprocessing import normalize

        source = self(embedding)
        assert source.weights
        units = {
            unit: id for unit, id in sorted(source.tokenizer.get_vocab().items()) if self.script.is_word(unit)
        }
        vectors = normalize(source.weights["weight"].numpy()[list(units.values())])
        groups = KMeans(max(min(CLUSTERS, len(units) // 10), 1), random_state=0).fit_predict(vectors)
        return dict(zip(units, groups.tolist(), strict=True))
