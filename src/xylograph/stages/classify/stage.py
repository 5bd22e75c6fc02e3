"""Train the classifiers, compare them, and keep the best on dev."""

from typing import Any

from xylograph.comparison.inputs import input_digests, leakage
from xylograph.core.artifact import Artifact, claim
from xylograph.core.corpus import Corpus
from xylograph.core.profile import load_profile
from xylograph.core.provenance import provenance
from xylograph.core.script import Script
from xylograph.core.textfile import read_json
from xylograph.models.starts import Starts
from xylograph.stages.classify.candidates import candidates_of
from xylograph.stages.classify.config import ClassifyConfig
from xylograph.stages.classify.splits import Splits, read_splits
from xylograph.stages.classify.summary import write_report
from xylograph.stages.classify.trials import ClassifierTrials


def _compare(
    config: ClassifyConfig, script: Script, splits: Splits, corpus: Corpus | None, artifact: Artifact
) -> None:
    items = splits.texts(splits.scored)
    # No fold's model has seen a copy of the rows that it is judged on.
    trained = (
        set() if splits.folds and splits.scored == "dev" else set(map(script.key, splits.texts("train")))
    )
    leaks, unseen = leakage(items, [script.key(item) in trained for item in items], corpus, script)
    starts = Starts(script, splits.texts("train"), corpus, config.vectors)
    trials = ClassifierTrials(config, starts, artifact, splits, unseen)
    sizes = {split: len(examples) for split, examples in splits.examples.items()}
    if splits.folds:
        del sizes["dev"]  # they are training rows
    facts = {"sizes": sizes, "leakage": leaks, "folds": len(splits.rounds)}
    best, metrics = trials.compare(candidates_of(config), splits.notes, **facts)
    write_report(artifact.draft / "report.html", script.profile, splits, best, trials.charts(), metrics)
    artifact.finish(
        provenance=provenance(script, config.train + config.corrections, trials.encoders_in(best))
    )


def run(config: ClassifyConfig) -> dict[str, Any]:
    script = Script(load_profile(config.language))
    splits = read_splits(config, script)
    corpus = Corpus(config.corpus, script, config.encoding) if config.corpus else None
    inputs = input_digests(config, splits.examples, script, corpus)
    with claim(config.out, "classification run") as artifact:
        if not artifact.is_current(config.model_dump(), inputs):
            _compare(config, script, splits, corpus, artifact)
        return read_json(artifact.folder / "metrics.json")
