"""Labels that differ only in case, width or a final stop are one label."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from xylograph.core.progress import log

# Tag sets do tell short codes apart by their case.
_SHORTEST = 3


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


class Spellings:
    def __init__(self, known: Iterable[str] = ()) -> None:
        """`known` are a model's labels, which stay as they are."""
        self._known = dict.fromkeys(known)
        self._usual = {label_key(label): label for label in self._known if len(label) >= _SHORTEST}

    def learn(self, labels: Iterable[str], name: str) -> None:
        """A new label is spelled as most of these spell it."""
        for label, _ in Counter(labels).most_common():
            if len(label) >= _SHORTEST:
                self._usual.setdefault(label_key(label), label)
            if self(label) != label:
                log.info("%s: the label %r is read as %r", name, label, self(label))

    def __call__(self, label: str) -> str:
        return label if label in self._known else self._usual.get(label_key(label), label)
