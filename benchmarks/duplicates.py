"""Copies in the modern Tibetan corpus: the repeats that it has, and near copies planted in it."""

import json
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import xylograph
from xylograph.data.remote import source_members
from xylograph.text.profile import load_profile
from xylograph.text.script import Script

SOURCE = (
    "https://github.com/tibetan-nlp/modern-tibetan-corpus/tree/91796f249370cc8744c5ee2278c7127339c0f98a/brat"
)
SCRIPT = Script(load_profile("bo"))
EACH = 200
rng = random.Random(0)


def misspelt(parts, share):
    return [rng.choice(parts) if rng.random() < share else part for part in parts]


EDITS = {
    "1% of syllables changed": lambda parts: [*misspelt(parts, 0.01), "ཀ"],
    "3% of syllables changed": lambda parts: [*misspelt(parts, 0.03), "ཀ"],
    "last tenth cut": lambda parts: parts[: len(parts) * 9 // 10],
    "a tenth added in front": lambda parts: rng.choices(parts, k=len(parts) // 10) + parts,
    "punctuation removed": lambda parts: [part.replace("།", " ") + " " for part in parts],
}


def outcomes(texts):
    with TemporaryDirectory() as folder:
        rows = Path(folder, "rows.jsonl")
        rows.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        xylograph.corpus(rows, language="bo", out=f"{folder}/out")
        return [
            json.loads(line)["outcome"] for line in Path(folder, "out/ledger.jsonl").read_text().splitlines()
        ]


def distinct(texts):
    """Those that share under half of their syllable trigrams with every earlier text, computed exactly."""
    words = [" ".join(filter(SCRIPT.is_word, SCRIPT.units(text))) for text in texts]
    grams = CountVectorizer(token_pattern="[^ ]+", ngram_range=(3, 3), binary=True).fit_transform(words)
    shared = (grams @ grams.T).toarray()
    sizes = shared.diagonal()
    alike = np.tril(shared / np.maximum(sizes + sizes[:, None] - shared, 1), -1).max(1)
    return [
        text
        for text, size, likeness in zip(texts, sizes, alike, strict=True)
        if likeness < 0.5 and size >= 50
    ]


def main():
    files = {member.name: member.read() for member in source_members(SOURCE) if member.name.endswith(".txt")}
    news = [data for name, data in files.items() if name.startswith("tibettimes-titles/")]
    found, seen, repeats = outcomes(data.decode() for data in news), set(), Counter()
    for data, outcome in zip(news, found, strict=True):
        repeats[outcome] += data in seen
        seen.add(data)
    print(f"{len(news) - len(seen)} files repeat another byte for byte. Their outcomes: {dict(+repeats)}")

    originals = distinct([data.decode() for data in files.values()])
    chosen = rng.sample(range(len(originals)), EACH * len(EDITS))
    edits = [name for name in EDITS for _ in range(EACH)]
    planted = [
        "་".join(EDITS[name](originals[number].split("་")))
        for number, name in zip(chosen, edits, strict=True)
    ]
    # Of two near copies the fuller is kept, which may be the planted one.
    numbers, found = [*range(len(originals)), *chosen], outcomes([*originals, *planted])
    kept = Counter(
        number for number, outcome in zip(numbers, found, strict=True) if "duplicate" not in outcome
    )
    print(f"{len(originals) - len(kept)} of {len(originals):,} distinct documents dropped")
    caught = Counter(name for number, name in zip(chosen, edits, strict=True) if kept[number] == 1)
    print(f"{caught.total()} of {len(planted):,} planted near copies found, of {EACH} each: {dict(caught)}")


if __name__ == "__main__":
    main()
