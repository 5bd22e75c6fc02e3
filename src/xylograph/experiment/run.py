"""The run of `classify` and `label`: read the data, train each candidate, and keep the best on dev."""

import shutil
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from xylograph.data.corpus import Corpus
from xylograph.data.provenance import provenance
from xylograph.experiment.inputs import example_inputs, other_inputs, source_names, unparsed_digest
from xylograph.experiment.predictions import read_predictions
from xylograph.experiment.task import Task
from xylograph.experiment.trials import Trial, Trials
from xylograph.nn.embeddings import EmbeddingSources
from xylograph.nn.watching import watched
from xylograph.report.bootstrap import Tally, interval, paired_bootstrap
from xylograph.report.charts import learning_curves
from xylograph.report.pages import write_page
from xylograph.report.tables import (
    choice_sentence,
    difference_table,
    leakage_sentence,
    paper_table,
    score_table,
)
from xylograph.runtime.artifact import Artifact, claim
from xylograph.runtime.devices import use_device
from xylograph.runtime.networks import use_networks
from xylograph.runtime.progress import log
from xylograph.runtime.textfile import read_json, write_json
from xylograph.text.profile import load_profile
from xylograph.text.script import Script


def _keep(trial: Trial, metrics: dict[str, Any], folder: Path) -> None:
    shutil.copytree(trial.folder / "model", folder / "model", dirs_exist_ok=True)
    for predictions in trial.folder.glob("*.jsonl"):
        shutil.copy(predictions, folder)
    write_json(folder / "metrics.json", metrics)


def _over_seeds(trials: Sequence[Trial], names: Sequence[str]) -> dict[str, Any]:
    runs = [trial.metrics for trial in trials]

    def spreads(scores: list[dict[str, Any]]) -> dict[str, Any]:
        columns = {name: [each[name] for each in scores] for name in names if name in scores[0]}
        return {
            name: {"mean": mean(values), "sd": stdev(values) if len(values) > 1 else None}
            for name, values in columns.items()
        }

    row = {"model": runs[0]["model"], "seeds": len(runs), "seconds": mean(run["seconds"] for run in runs)}
    row |= {key: spreads([run[key] for run in runs]) for key in ("dev", "test", "unseen") if key in runs[0]}
    if others := runs[0].get("other_tests"):
        row["other_tests"] = {name: spreads([run["other_tests"][name] for run in runs]) for name in others}
    return row


def _bootstrap(trials: Trials, best: Trial, tallies: dict[str, list[Tally]]) -> list[dict[str, Any]]:
    """The best model against every other, and each network over one encoder against it over another."""
    ranked = [
        each[0].candidate for each in sorted(trials.done.values(), key=trials.selection_metric, reverse=True)
    ]
    pairs = [(best.candidate, other) for other in ranked if other != best.candidate]
    pairs += [
        (first, second)
        for first, second in combinations(ranked, 2)
        if first.model == second.model and first.encoder and second.encoder
        if best.candidate not in (first, second)
    ]
    return paired_bootstrap(tallies, [(first.name, second.name) for first, second in pairs])


def _check_device(config: Any) -> None:
    """Before any training. A run of counting models under --device auto never imports torch."""
    if config.device not in ("auto", "cpu"):
        from xylograph.nn.device import best_device

        best_device()


def _compare(task: Task, corpus: Corpus | None, artifact: Artifact, unparsed: str | None) -> None:
    config, script, draft = task.config, task.script, artifact.draft
    candidates = task.lineup()
    for candidate in candidates:
        task.sources.check(candidate.embedding, candidate.encoder)
        if candidate.custom:
            task.check_custom(candidate.model)
    for note in (notes := [*task.splits.notes, *task.sources.notes]):
        log.warning("%s", note)
    leakage, unseen = task.splits.leakage(corpus, script)
    trials = Trials(task, artifact.scratch, unseen)
    with watched(artifact.folder):
        for candidate in candidates:
            scores = {each[0].candidate: trials.selection_metric(each)[0] for each in trials.done.values()}
            if reason := task.reason_to_skip(candidate, scores):
                log.warning("%s", reason)
                notes.append(reason)
            else:
                trials.run(candidate)
    eligible = [group for group in trials.done.values() if group[0].candidate.eligible]
    best = max(
        seeds := max(eligible, key=trials.selection_metric), key=lambda one: trials.selection_metric([one])
    )
    kept = [trial for group in eligible for trial in group]

    def origin(trial: Trial) -> dict[str, Any]:
        return provenance(script, source_names(config, "train", "corrections"), trials.encoders_in(trial))

    for trial in kept if len(kept) > 1 else []:
        folder = draft / trial.folder.relative_to(artifact.scratch)
        _keep(trial, {**trial.metrics, "provenance": origin(trial)}, folder)
    tallies = {
        name: [task.tally(read_predictions(trial.folder), script) for trial in group]
        for name, group in trials.done.items()
    }
    metrics = {
        **best.metrics,
        **task.facts(),
        "leakage": leakage,
        "notes": notes,
        "comparison": [_over_seeds(group, [*task.SCORES, *task.PRINTED]) for group in trials.done.values()],
        "bootstrap": _bootstrap(trials, best, tallies),
        "interval": interval([tallies[best.candidate.name][seeds.index(best)]]),
    }
    _keep(best, metrics, draft)
    tables = [
        score_table(metrics, task.SCORES[0], task.SCORE_NAME),
        paper_table(metrics, task.PRINTED),
        difference_table(metrics),
    ]
    remarks = filter(None, [choice_sentence(metrics, task.SCORES[0]), leakage_sentence(metrics)])
    printed = {"tables": [table for table in tables if table[1:]], "notes": list(remarks)}
    for name in ("table.md", "table.tex"):
        write_page(name, draft / name, **printed)
    curves = {
        name: first.metrics["curve"] for name, (first, *_) in trials.done.items() if "curve" in first.metrics
    }
    template, facts = task.report(read_predictions(best.folder), metrics)
    facts |= {"split": task.splits.scored, "charts": learning_curves(curves, task.SCORE_NAME)}
    write_page(template, draft / "report.html", profile=script.profile, metrics=metrics, **facts)
    artifact.finish(provenance=origin(best), unparsed=unparsed)


def run_task(task: type[Task], config: Any) -> dict[str, Any]:
    use_device(config.device)
    _check_device(config)
    use_networks(config.network)
    script = Script(load_profile(config.language))
    corpus = Corpus(config.corpus, script, config.encoding) if config.corpus else None
    others = other_inputs(config, script, corpus) | task.inputs(config)
    unparsed, splits = unparsed_digest(config, others), cache(lambda: task.read_splits(config, script))
    with claim(config.out, task.KIND) as artifact:
        previous = artifact.previous or {}
        unchanged = unparsed and previous.get("unparsed") == unparsed
        inputs = previous["inputs"] if unchanged else example_inputs(splits()) | others
        if not artifact.is_current(config.model_dump(), inputs):
            texts = [each.text for each in splits().learnt]
            sources = EmbeddingSources(script, texts, corpus, config.vectors, config.embedding_size)
            _compare(task(config, splits(), sources), corpus, artifact, unparsed)
        return read_json(artifact.folder / "metrics.json")
