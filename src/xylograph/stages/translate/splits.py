"""Holds whole books out, since a book's translator repeats himself."""

from collections import Counter

from xylograph.core.errors import UserError, suggest
from xylograph.core.parallel import Pair
from xylograph.stages.translate.config import TranslateConfig

SHARE, FEWEST_BOOKS, FEWEST_PAIRS = 0.05, 5, 40


def split_pairs(pairs: list[Pair], config: TranslateConfig) -> tuple[dict[str, list[Pair]], list[str]]:
    """The splits, and notes on them."""
    if len(pairs) < FEWEST_PAIRS:
        raise UserError(
            f"{config.parallel[0]} has {len(pairs)} pairs, too few to learn from. "
            f"Give {FEWEST_PAIRS} or more."
        )
    sizes, splits, notes = Counter(pair.book for pair in pairs), {}, []
    for book in {*config.dev_books, *config.test_books} - sizes.keys():
        raise UserError(f"There is no book {book!r} to hold out. {suggest(book, sizes)}")
    for book in set(config.dev_books) & set(config.test_books):
        raise UserError(f"{book!r} is in dev and in test. Keep it in one.")
    free = [book for book in sizes if book not in [*config.dev_books, *config.test_books]]
    free.sort(key=lambda book: abs(sizes[book] - SHARE * len(pairs)))
    if not free:
        raise UserError("Every book is held out. Leave some to learn from.")
    named = {"test": config.test_books, "dev": config.dev_books}
    for split, books in named.items():
        if books := books or ([free.pop(0)] if len(sizes) >= FEWEST_BOOKS and free[1:] else []):
            splits[split] = [pair for pair in pairs if pair.book in books]
            pairs = [pair for pair in pairs if pair.book not in books]
    for split in (split for split in named if split not in splits):
        size = max(round(SHARE * len(pairs)), 1)
        pairs, splits[split] = pairs[:-size], pairs[-size:]
        notes.append(f"There are too few books to hold one out, so {split} is {size} pairs from the end.")
    return {"train": pairs, **splits}, notes
