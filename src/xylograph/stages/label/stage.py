"""Train the labellers, compare them, and keep the best on dev."""

from typing import Any

from xylograph.comparison.inputs import input_digests, leakage
from xylograph.core.artifact import Artifact, claim
from xylograph.core.corpus import Corpus
from xylograph.core.overlap import occur_in
from xylograph.core.profile import load_profile
from xylograph.core.provenance import provenance
from xylograph.core.script import Script
from xylograph.core.textfile import read_json
from xylograph.models.starts import Starts
from xylograph.stages.label.candidates import candidates_of
from xylograph.stages.label.config import LabelConfig
from xylograph.stages.label.material import Material
from xylograph.stages.label.splits import Splits, read_splits
from xylograph.stages.label.summary import write_report
from xylograph.stages.label.trials import LabellerTrials


def _compare(
    config: LabelConfig, script: Script, splits: Splits, corpus: Corpus | None, artifact: Artifact
) -> None:
    items = [example.text for example in splits.examples[splits.scored]]
    learnt = [
        example.text for example in (splits.learnt if splits.scored == "test" else splits.examples["train"])
    ]
    leaks, unseen = leakage(items, occur_in(items, learnt, script), corpus, script)
    material = Material(config, splits, script)
    starts = Starts(script, [example.text for example in splits.learnt], corpus, config.vectors)
    trials = LabellerTrials(starts, artifact, splits, material, unseen)
    sizes = {
        split: {"examples": len(examples), "characters": sum(len(example.text) for example in examples)}
        for split, examples in splits.examples.items()
    }
    candidates = candidates_of(config, script.profile)
    best, metrics = trials.compare(candidates, splits.notes, task=config.task, sizes=sizes, leakage=leaks)
    write_report(artifact.draft / "report.html", splits, material, best, trials.charts(), metrics)
    sources = [*(source.path for source in config.train), *config.corrections]
    artifact.finish(provenance=provenance(script, sources, trials.encoders_in(best)))


def run(config: LabelConfig) -> dict[str, Any]:
    script = Script(load_profile(config.language))
    splits = read_splits(config, script)
    corpus = Corpus(config.corpus, script, config.encoding) if config.corpus else None
    others = {f"other test {name}": examples for name, examples in splits.other_tests.items()}
    inputs = input_digests(config, splits.examples | others, script, corpus)
    with claim(config.out, "labelling run") as artifact:
        if not artifact.is_current(config.model_dump(), inputs):
            _compare(config, script, splits, corpus, artifact)
        return read_json(artifact.folder / "metrics.json")
