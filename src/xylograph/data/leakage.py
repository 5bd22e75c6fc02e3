"""Which test items a corpus holds, from an index that is kept between runs.

The index is a Parquet file with a row for each line: the hashes of its units. It packs to about two bytes
a unit, and is searched far sooner than the text can be divided into units again.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from xylograph.data.cache import cached
from xylograph.data.corpus import Corpus
from xylograph.runtime.errors import UserError
from xylograph.runtime.pool import Pool
from xylograph.text.overlap import Lines, line_hasher, occur_in_lines, text_batches
from xylograph.text.script import Script

_SCHEMA = pa.schema([("line", pa.large_list(pa.uint64()))])
_FILE = "lines.parquet"


def _write(corpus: Corpus, script: Script, folder: Path) -> None:
    with (
        Pool() as pool,
        pq.ParquetWriter(folder / _FILE, _SCHEMA, compression="zstd", write_page_checksum=True) as file,
    ):
        for hashes, sizes in pool.map(partial(line_hasher, script.profile), text_batches(corpus.texts())):
            lines = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(sizes)), hashes)
            file.write_table(pa.table([lines], _SCHEMA.names))


def _read(path: Path) -> Iterator[Lines]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            for group in range(file.num_row_groups):
                lines = file.read_row_group(group, use_threads=False)["line"].combine_chunks()
                yield lines.flatten().to_numpy(), lines.value_lengths().to_numpy()
    except (pa.ArrowException, OSError):
        raise UserError(f"The index in {path.parent} is damaged. Delete that folder and try again.") from None


def occur_in_corpus(items: Sequence[str], corpus: Corpus, script: Script) -> list[bool]:
    """As `occur_in` over the corpus's texts, in the script of one profile."""
    assert len(script.codes) == 1
    owner = [[str(Path(path).resolve()) for path in corpus.paths], script.codes]
    settings = [script.profile.model_dump(), corpus.encoding]
    folder = cached("leakage", owner, corpus.files, settings, partial(_write, corpus, script))
    return occur_in_lines(items, _read(folder / _FILE), script)
