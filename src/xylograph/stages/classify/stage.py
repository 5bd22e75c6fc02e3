"""Train the candidates, compare them, and keep the best on dev."""

import shutil
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from xylograph.core.artifact import Artifact, claim, digest, digest_of, model_folder
from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError
from xylograph.core.overlap import occur_in
from xylograph.core.pinned import locate
from xylograph.core.profile import load_profile
from xylograph.core.progress import log
from xylograph.core.script import Script
from xylograph.core.textfile import read_json, write_json
from xylograph.models.vocabulary import TextEncoder
from xylograph.stages.classify.candidates import candidates_of
from xylograph.stages.classify.config import ClassifyConfig
from xylograph.stages.classify.splits import Splits, read_splits
from xylograph.stages.classify.summary import comparison_row, write_report
from xylograph.stages.classify.trials import Trial, Trials, mean_on_dev

MAX_UNKNOWN = 0.05


def _encoder_place(name: str) -> str:
    path = Path(name)
    if path.is_dir():
        return str(model_folder(path))
    # A Hub name has at most one slash, and its owner is no folder here.
    if path.is_absolute() or name.startswith(".") or len(path.parts) > 2 or Path(path.parts[0]).exists():
        raise UserError(
            f"--encoder {name}: there is no such folder. Check the path, or run `make pretrain` first."
        )
    return name


def _leakage(
    splits: Splits, corpus: Corpus | None, script: Script
) -> tuple[dict[str, int | None], np.ndarray]:
    """The counts, and which of the scored items are unseen."""
    items = splits.texts(splits.scored)
    trained = set(map(script.key, splits.texts("train")))
    in_train = np.array([script.key(item) in trained for item in items])
    in_corpus = np.array(occur_in(items, corpus.texts(), script) if corpus else [False] * len(items))
    counts = {
        "items": len(items),
        "in_train": int(in_train.sum()),
        "in_pretraining": int(in_corpus.sum()) if corpus else None,
    }
    return counts, ~(in_train | in_corpus)


def _blind_spot(trials: Trials) -> list[str]:
    tokenizer = trials.start("bert").tokenizer
    ids = np.concatenate([*map(TextEncoder(tokenizer, trials.script), trials.splits.texts("train")[:2000])])
    unknown = float(np.isin(ids, [tokenizer.token_to_id(token) or -1 for token in ("[UNK]", "<unk>")]).mean())
    return (
        [f"The encoder's vocabulary lacks {unknown:.0%} of the training tokens."]
        if unknown > MAX_UNKNOWN
        else []
    )


def _keep(trial: Trial, metrics: dict[str, Any], folder: Path) -> None:
    shutil.copytree(trial.folder / "model", folder / "model", dirs_exist_ok=True)
    write_json(folder / "metrics.json", metrics)


def _compare(
    config: ClassifyConfig, script: Script, splits: Splits, corpus: Corpus | None, artifact: Artifact
) -> None:
    leakage, unseen = _leakage(splits, corpus, script)
    trials = Trials(config, script, splits, corpus, unseen, artifact.scratch)
    candidates = candidates_of(config)
    embeddings = {candidate.embedding for candidate in candidates}
    # What the user named is opened first, so that a mistake in it costs no training.
    notes = splits.notes + (_blind_spot(trials) if "bert" in embeddings else [])
    if "fasttext" in embeddings and config.vectors:
        trials.start("fasttext")
    for note in notes:
        log.warning("%s", note)
    for candidate in candidates:
        trials.run(candidate)
    eligible = [trials.done[candidate.name] for candidate in candidates if candidate.eligible]
    best = max(max(eligible, key=mean_on_dev), key=lambda trial: mean_on_dev([trial]))
    kept = [trial for group in eligible for trial in group]
    if len(kept) > 1:
        for trial in kept:
            _keep(trial, trial.metrics, artifact.draft / trial.folder.relative_to(artifact.scratch))
    metrics = {
        **best.metrics,
        "sizes": {split: len(examples) for split, examples in splits.examples.items()},
        "notes": notes,
        "leakage": leakage,
        "comparison": [comparison_row(group) for group in trials.done.values()],
    }
    _keep(best, metrics, artifact.draft)
    first_seeds = [group[0] for group in trials.done.values()]
    write_report(artifact.draft / "report.html", script.profile, splits, best, first_seeds, metrics)


def run(config: ClassifyConfig) -> dict[str, Any]:
    script = Script(load_profile(config.language))
    splits = read_splits(config, script)
    corpus = Corpus(config.corpus, script, config.encoding) if config.corpus else None
    inputs = {
        split: digest_of([astuple(each) for each in examples]) for split, examples in splits.examples.items()
    }
    inputs["profile"] = script.profile.digest()
    if corpus:
        inputs["corpus"] = corpus.digest()
    if config.vectors:
        inputs["vectors"] = digest([locate(config.vectors)])
    if config.encoder:
        config = config.model_copy(update={"encoder": (place := _encoder_place(config.encoder))})
        inputs["encoder"] = digest([Path(place)]) if Path(place).is_dir() else place
    with claim(config.out, "classification run") as artifact:
        if not artifact.is_current(config.model_dump(), inputs):
            _compare(config, script, splits, corpus, artifact)
            artifact.finish()
        return read_json(artifact.folder / "metrics.json")
