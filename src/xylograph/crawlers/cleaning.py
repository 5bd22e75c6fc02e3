"""Decides the fate of each document, on all cores. Text is dropped or kept as it is, never rewritten.

1. Workers filter each batch, put it on disk with the hashes of its units, and return its fingerprints.
2. From all fingerprints, this process finds the copies.
3. Workers take each batch up again, and cut out what overlaps the dev and test text.

No step depends on where a batch ends or on who had it, so any number of workers gives the same corpus.
"""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from xylograph.crawlers.config import CorpusConfig
from xylograph.crawlers.duplicates import FINGERPRINT, find_copies, fingerprints
from xylograph.crawlers.exclusion import Exclusion
from xylograph.crawlers.filters import rejection
from xylograph.data.documents import Document, Dropped, Trimmed
from xylograph.runtime.pool import Pool, batches
from xylograph.runtime.progress import Ticker, log
from xylograph.text.hashing import Hasher
from xylograph.text.overlap import Overlap
from xylograph.text.profile import Profile
from xylograph.text.script import Script

BATCH_CHARACTERS = 400_000
# What a document costs however short it is, in characters.
_OVERHEAD = 200
# Where the hashes of a document's text, and after them those of its commentary, lie on disk.
_PLACE = np.dtype([(name, np.int64) for name in ("batch", "row", "start", "text", "end", "held_out")])


@dataclass
class Record:
    """One document or address on its way into the ledger."""

    source: str
    entry: Document | Dropped
    split: str = "train"
    removed: list[Trimmed] = field(default_factory=list)
    units: int = 0
    uncut: Document | None = None
    """The whole document, where training gets only a part of it or none."""

    @property
    def characters(self) -> int:
        return len(self.entry.text) + len(getattr(self.entry, "commentary", ""))

    def drop(self, reason: str, detail: str = "") -> None:
        assert isinstance(self.entry, Document)
        self.entry = Dropped(self.entry.id, reason, detail, self.entry.text + self.entry.commentary)


class _Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, batch: int, records: list[Record], hashes: np.ndarray) -> None:
        (self.folder / f"{batch}.records").write_bytes(pickle.dumps(records))
        (self.folder / f"{batch}.hashes").write_bytes(hashes.tobytes())

    def hashes(self, batch: int, start: int, end: int) -> np.ndarray:
        return np.fromfile(self.folder / f"{batch}.hashes", np.uint64, end - start, offset=8 * start)

    def take(self, batch: int) -> tuple[list[Record], np.ndarray]:
        records, hashes = (self.folder / f"{batch}.{part}" for part in ("records", "hashes"))
        taken = pickle.loads(records.read_bytes()), np.fromfile(hashes, np.uint64)
        records.unlink()
        hashes.unlink()
        return taken


class _FirstPass:
    def __init__(self, profile: Profile, min_share: float, spool: _Spool) -> None:
        self.hasher, self.min_share, self.spool = Hasher(Script(profile)), min_share, spool

    def __call__(self, numbered: tuple[int, list[Record]]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The id, place and fingerprint of each document that passes the filters."""
        batch, records = numbered
        ids, places, texts, hashes, start = [], [], [], [], 0
        for row, record in enumerate(records):
            if not isinstance(document := record.entry, Document):
                continue
            if dropped := rejection(document, self.hasher.script, self.min_share):
                record.entry = dropped
                continue
            parts = self.hasher.hashes(document.text), self.hasher.hashes(document.commentary)
            record.units = len(parts[0])
            ids.append(document.id)
            texts.append(f"{document.text}\n{document.commentary}")
            hashes.append(np.concatenate(parts))
            end = start + len(hashes[-1])
            places.append((batch, row, start, start + record.units, end, record.split != "train"))
            start = end
        self.spool.put(batch, records, np.concatenate([np.zeros(0, np.uint64), *hashes]))
        return ids, np.array(places, _PLACE), fingerprints(texts, hashes, self.hasher.script)


class _SecondPass:
    def __init__(self, profile: Profile, overlap: Overlap, spool: _Spool) -> None:
        self.hasher, self.spool = Hasher(Script(profile)), spool
        self.exclusion = Exclusion(overlap, self.hasher)

    def __call__(self, job: tuple[int, np.ndarray, dict[int, tuple[str, str]]]) -> list[Record]:
        """From a batch's number, its documents' places, and each copy's reason and original by its row."""
        batch, places, copies = job
        records, hashes = self.spool.take(batch)
        for _, row, start, middle, end, held_out in places.tolist():
            record = records[row]
            assert isinstance(record.entry, Document)
            if row in copies:
                record.uncut = record.entry if copies[row][0] == "test-overlap" else None
                record.drop(*copies[row])
            elif not held_out and self.exclusion:
                self._cut(record, record.entry, hashes[start:middle], hashes[middle:end])
        return records

    def _cut(self, record: Record, document: Document, text: np.ndarray, commentary: np.ndarray) -> None:
        parts = {"text": text, "title": self.hasher.hashes(document.title), "commentary": commentary}
        cuts = {name: self.exclusion.apply(getattr(document, name), hashes) for name, hashes in parts.items()}
        if not any(cut.removed for cut in cuts.values()):
            return
        record.uncut, record.units = document, cuts["text"].units
        if cuts["text"].removed and not record.units:
            record.drop("test-overlap")
            return
        record.entry = replace(document, **{name: cut.text for name, cut in cuts.items()})
        passages = (passage for cut in cuts.values() for passage in cut.removed)
        record.removed += [Trimmed(document.id, "test-overlap", passage) for passage in passages]


class Cleaner:
    def __init__(self, config: CorpusConfig, profile: Profile, pool: Pool, scratch: Path) -> None:
        self.config, self.profile, self.pool, self.spool = config, profile, pool, _Spool(scratch)
        self.script, self.ticker = Script(profile), Ticker()

    def _copies(self, ids: list[str], places: np.ndarray, prints: np.ndarray) -> dict[int, tuple[str, str]]:
        """The ledger's reason for each copy, and its original."""
        held_out = places["held_out"] > 0

        def hashes_of(number: int) -> np.ndarray:
            return self.spool.hashes(*places[["batch", "start", "end"]][number].tolist())

        def reason(copy: int, original: int) -> str:
            if prints["key"][copy] == prints["key"][original]:
                return "duplicate"
            # Training must not have a fuller copy of a held-out text, but readers should.
            return "test-overlap" if prints["units"][copy] > prints["units"][original] else "near-duplicate"

        copies = find_copies(prints, held_out, self.config.similarity, hashes_of, self.script)
        return {copy: (reason(copy, original), ids[original]) for copy, original in copies.items()}

    def clean(self, records: Iterable[Record], excluded: Sequence[np.ndarray]) -> Iterator[Record]:
        """The records in their order, each with its fate. `excluded` has the hashes of dev and test items."""
        numbered = enumerate(batches(records, lambda each: each.characters + _OVERHEAD, BATCH_CHARACTERS))
        ids, by_batch, prints = [], [], [np.zeros(0, FINGERPRINT)]
        first = partial(_FirstPass, self.profile, self.config.min_share, self.spool)
        for batch_ids, batch_places, batch_prints in self.pool.map(first, numbered):
            ids += batch_ids
            by_batch.append(batch_places)
            prints.append(batch_prints)
            if self.ticker.due():
                log.info("%s documents read", f"{len(ids):,}")
        places = np.concatenate([np.zeros(0, _PLACE), *by_batch])
        copies = self._copies(ids, places, np.concatenate(prints))
        fates: list[dict[int, tuple[str, str]]] = [{} for _ in by_batch]
        for number, fate in copies.items():
            fates[places["batch"][number]][int(places["row"][number])] = fate
        held_out = [
            self.spool.hashes(batch, start, middle)
            for batch, row, start, middle, _, _ in places[places["held_out"] > 0].tolist()
            if row not in fates[batch]
        ]
        second = partial(_SecondPass, self.profile, Overlap([*excluded, *held_out], self.script), self.spool)
        jobs = zip(range(len(fates)), by_batch, fates, strict=True)
        for done, cleaned in enumerate(self.pool.map(second, jobs)):
            yield from cleaned
            if self.ticker.due():
                log.info("%d%% cleaned", 100 * done // len(fates))
