"""What a comparison's result depends on besides its settings, and what leaks into its test set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from xylograph.comparison.settings import ComparisonSettings
from xylograph.core.artifact import digest, digest_of, is_hub_name, model_folder
from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError
from xylograph.core.examples import Example
from xylograph.core.overlap import occur_in
from xylograph.core.pinned import locate
from xylograph.core.script import Script


def encoder_place(name: str) -> str:
    if Path(name).is_dir():
        return str(model_folder(Path(name)))
    if not is_hub_name(name):
        raise UserError(
            f"--encoder {name}: there is no such folder. Check the path, or run `make pretrain` first."
        )
    return name


def input_digests(
    config: ComparisonSettings, splits: Mapping[str, Sequence[Example]], script: Script, corpus: Corpus | None
) -> dict[str, str]:
    inputs = {
        split: digest_of([list(vars(each).values()) for each in rows]) for split, rows in splits.items()
    }
    inputs["profile"] = script.profile.digest()
    if corpus:
        inputs["corpus"] = corpus.digest()
    if config.vectors:
        inputs["vectors"] = digest([locate(config.vectors)])
    for number, place in enumerate(map(encoder_place, config.encoder)):
        inputs[f"encoder {number}"] = digest([Path(place)]) if Path(place).is_dir() else place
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
