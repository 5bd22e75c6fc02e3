"""Removes the lines that a site repeats on many of its pages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from xylograph.core.corpus import Document
from xylograph.stages.crawlers.ledger import Dropped, Entry, Trimmed

# Pages are judged a block at a time, so memory stays flat and a site may change its template.
BLOCK = 2000
MIN_PAGES = 5


def _repeated_lines(documents: list[Document]) -> set[str]:
    seen: set[str] = set()
    counts: Counter[str] = Counter()
    pages = 0
    for document in documents:
        lines = set(document.text.split("\n"))
        # Copies of one article must not turn its own paragraphs into boilerplate.
        if sum(len(line) for line in lines - seen) >= 0.3 * len(document.text):
            counts.update(lines)
            pages += 1
        seen |= lines
    return {line for line, count in counts.items() if count >= max(MIN_PAGES, pages / 20) and line.strip()}


def without_boilerplate(entries: Iterable[Entry]) -> Iterator[Entry]:
    """For crawled pages only: in a book, a refrain is text."""
    stream = iter(entries)
    repeated: set[str] = set()
    while block := list(islice(stream, BLOCK)):
        repeated |= _repeated_lines([entry for entry in block if isinstance(entry, Document)])
        for entry in block:
            if not isinstance(entry, Document) or repeated.isdisjoint(lines := entry.text.split("\n")):
                yield entry
            elif text := "\n".join(line for line in lines if line not in repeated):
                yield from (Trimmed(entry.id, "boilerplate", line) for line in lines if line in repeated)
                yield replace(entry, text=text)
            else:
                yield Dropped(entry.id, "boilerplate", text=entry.text)
