"""The corpus as token ids on disk, and rows cut from it with no padding."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError, suggest
from xylograph.core.textfile import read_json, write_json
from xylograph.models.vocabulary import TextEncoder, id_of

MIN_TOKENS = 1000
HELD_OUT_ONE_IN = 50
_INDEX = "stream.json"


@dataclass
class _Index:
    stretches: list[tuple[str, int, int]]
    """The source, start and end of each stretch of the training file."""
    counts: list[int]


def write_stream(corpus: Corpus, encode: TextEncoder, folder: Path, length: int) -> None:
    """Documents follow each other with [SEP] between them. Whole documents are held out."""
    separator = np.int32(id_of(encode.tokenizer, "[SEP]"))
    counts = np.zeros(encode.tokenizer.get_vocab_size(), np.int64)
    stretches: list[tuple[str, int, int]] = []
    trained = held = 0
    with (folder / "train.bin").open("w+b") as train, (folder / "dev.bin").open("wb") as dev:
        for document in corpus:
            ids = np.append(encode(document.text), separator)
            if xxh3_64_intdigest(ids.tobytes()) % HELD_OUT_ONE_IN == 0 and held + len(ids) < trained / 20:
                dev.write(ids.tobytes())
                held += len(ids)
                continue
            start = stretches.pop()[1] if stretches and stretches[-1][0] == document.source else trained
            trained += len(ids)
            stretches.append((document.source, start, trained))
            train.write(ids.tobytes())
            np.add.at(counts, ids, 1)
        if trained + held < (least := max(MIN_TOKENS, 8 * length)):
            raise UserError(
                f"{corpus.name}: {trained + held} tokens are too few to pretrain on. Give at least {least:,}."
            )
        # A few long documents leave nothing to hold out but the end of the last.
        if (lacking := max(min(trained // 100, 8192), 2 * length) - held) > 0:
            trained -= lacking
            train.seek(trained * separator.itemsize)
            dev.write(train.read())
            train.truncate(trained * separator.itemsize)
            stretches = [
                (source, start, min(end, trained)) for source, start, end in stretches if start < trained
            ]
    write_json(folder / _INDEX, asdict(_Index(stretches, counts.tolist())))


def has_stream(folder: Path) -> bool:
    return (folder / _INDEX).exists()


class Stream:
    def __init__(self, folder: Path, width: int, weights: Mapping[str, float], seed: int) -> None:
        """`width` is the number of tokens that a row takes from the text."""
        index = _Index(**read_json(folder / _INDEX))
        self.counts = np.array(index.counts)
        self.train = np.memmap(folder / "train.bin", np.int32, "r")
        self.dev = np.memmap(folder / "dev.bin", np.int32, "r")
        self.width = width
        self.seed = seed
        sources = {source for source, _, _ in index.stretches}
        for source in weights.keys() - sources:
            advice = suggest(source, sources) if any(sources) else "Plain text files have none."
            raise UserError(f"weights: the corpus has no source {source!r}. {advice}")
        self.stretches = [
            (start, end, round(weights.get(source, 1) * (end - start) / width))
            for source, start, end in index.stretches
        ]
        self.rows_per_epoch = sum(rows for _, _, rows in self.stretches)
        if not self.rows_per_epoch:
            raise UserError("weights: nothing is left to train on. Raise one of them.")
        self._epoch: tuple[int, np.ndarray] | None = None

    def _order(self, epoch: int) -> np.ndarray:
        """Rows spread evenly over each stretch, at an offset of this epoch's own, shuffled."""
        if not self._epoch or self._epoch[0] != epoch:
            random = np.random.default_rng([self.seed, epoch])
            parts = [
                start + (np.arange(rows) + random.random()) * (end - start) // rows
                for start, end, rows in self.stretches
                if rows
            ]
            starts = np.minimum(np.concatenate(parts).astype(np.int64), len(self.train) - self.width)
            self._epoch = epoch, random.permutation(starts)
        return self._epoch[1]

    def starts(self, first: int, count: int) -> np.ndarray:
        """Where these rows of the run begin. They depend on nothing else, so a resumed run skips none."""
        places = (divmod(row, self.rows_per_epoch) for row in range(first, first + count))
        return np.array([self._order(epoch)[place] for epoch, place in places])

    def rows(self, starts: np.ndarray, margin: int = 0) -> np.ndarray:
        """The rows, with `margin` more tokens on either side."""
        places = starts[:, None] + np.arange(-margin, self.width + margin)
        return self.train[places % len(self.train)].astype(np.int64)

    def dev_rows(self, most: int) -> np.ndarray:
        rows = self.dev[: len(self.dev) // self.width * self.width].reshape(-1, self.width)
        return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)].astype(np.int64)
