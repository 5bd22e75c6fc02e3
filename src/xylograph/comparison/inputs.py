"""What a comparison's result depends on besides its settings, and what leaks into its test set."""

from collections.abc import Mapping, Sequence

import numpy as np

from xylograph.comparison.settings import ComparisonSettings
from xylograph.core.artifact import digest, settings_digest
from xylograph.core.corpus import Corpus
from xylograph.core.examples import Example
from xylograph.core.overlap import occur_in
from xylograph.core.pinned import locate
from xylograph.core.places import encoder_digest
from xylograph.core.script import Script


def input_digests(
    config: ComparisonSettings, splits: Mapping[str, Sequence[Example]], script: Script, corpus: Corpus | None
) -> dict[str, str]:
    inputs = {split: settings_digest(*map(vars, rows)) for split, rows in splits.items()}
    inputs["profile"] = script.profile.digest()
    if corpus:
        inputs["corpus"] = corpus.digest()
    if config.vectors:
        inputs["vectors"] = digest([locate(config.vectors)])
    for number, name in enumerate(config.encoder):
        inputs[f"encoder {number}"] = encoder_digest(name)
    return inputs


def leakage(
    items: Sequence[str], in_train: Sequence[bool], corpus: Corpus | None, script: Script
) -> tuple[dict[str, int | None], np.ndarray]:
    """The counts, and which of the scored items are unseen."""
    in_corpus = np.array(occur_in(items, corpus.texts(), script) if corpus else [False] * len(items))
    counts = {
        "items": len(items),
        "in_train": sum(in_train),
        "in_pretraining": int(in_corpus.sum()) if corpus else None,
    }
    return counts, ~(np.array(in_train) | in_corpus)
