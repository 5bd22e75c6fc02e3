"""Learn from parallel text, and score the network beside copying and the nearest attested translation."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from xylograph.comparison.predictions import write_predictions
from xylograph.core.artifact import Artifact, claim, digest_of
from xylograph.core.parallel import Pair, read_pairs
from xylograph.core.profile import load_profile
from xylograph.core.progress import log
from xylograph.core.provenance import provenance
from xylograph.core.script import Script
from xylograph.core.textfile import read_json, write_json
from xylograph.inference.translator import GLOSSES, MEMORY
from xylograph.models.saving import write_spec
from xylograph.report.pages import write_page
from xylograph.retrieval.index import Index, write_index
from xylograph.retrieval.memory import Memory
from xylograph.stages.translate.config import TranslateConfig
from xylograph.stages.translate.learning import learn
from xylograph.stages.translate.scoring import scores_of, spread, verdict
from xylograph.stages.translate.splits import split_pairs

SCORED, SAMPLES = 1000, 12


def _build(
    config: TranslateConfig,
    script: Script,
    splits: dict[str, list[Pair]],
    notes: list[str],
    artifact: Artifact,
) -> None:
    drafter, glosses, facts = learn(splits, script, config)
    write_index((pair.source for pair in splits["train"]), script, artifact.scratch)
    memory, scores = Memory(splits["train"], Index(artifact.scratch, script)), {}
    for split in ("dev", "test"):
        pairs = spread(splits[split], SCORED)
        log.info("scoring %d %s pairs", len(pairs), split)
        originals = [pair.source for pair in pairs]
        closest = [memory.closest(original, 1) for original in originals]
        outputs = {
            "copy": originals,
            "nearest": [found[0][0].target if found else "" for found in closest],
            "seq2seq": drafter(originals),
        }
        scores[split] = {system: scores_of(each, pairs, config.target) for system, each in outputs.items()}
    lead, trusted = verdict(scores["dev"])
    records = [
        {"text": pair.source, "gold": pair.target, **{name: each[n] for name, each in outputs.items()}}
        for n, pair in enumerate(pairs)
    ]
    own = {"target": config.target, "lead": lead, "trusted": trusted, "scores": scores["test"]}
    metrics = {
        "model": lead,
        "trusted": trusted,
        "target": config.target,
        **{split: {**each[lead], "systems": each} for split, each in scores.items()},
        "sizes": {split: len(each) for split, each in splits.items()},
        "books": {split: sorted({pair.book for pair in each}) for split, each in splits.items()},
        "leakage": {"items": len(pairs), "in_train": sum(found[0][1] == 1 for found in closest if found)},
        "notes": notes,
        **facts,
    }
    (model := artifact.draft / "model").mkdir(exist_ok=True)
    drafter.save(model)
    write_json(model / GLOSSES, glosses)
    # Once all is scored, the held-out books are attested translations too.
    pq.write_table(
        pa.Table.from_pylist([pair._asdict() for each in splits.values() for pair in each]), model / MEMORY
    )
    write_spec(model, "translate", "transducer", {}, own, script.profile)
    write_predictions(records, artifact.draft)
    write_json(artifact.draft / "metrics.json", metrics)
    write_page(
        "translate.html",
        artifact.draft / "report.html",
        profile=script.profile,
        metrics=metrics,
        samples=spread(records, SAMPLES),
    )
    artifact.finish(provenance=provenance(script, config.parallel))


def run(config: TranslateConfig) -> dict[str, Any]:
    script = Script(load_profile(config.language))
    read = [read_pairs(source, config, script) for source in config.parallel]
    splits, notes = split_pairs([pair for pairs, _ in read for pair in pairs], config)
    if lacking := sum(count for _, count in read):
        notes.append(f"{lacking:,} rows lack an original or a translation, and were left out.")
    with claim(config.out, "translation run") as artifact:
        if not artifact.is_current(
            config.model_dump(), {"pairs": digest_of(splits), "profile": script.profile.digest()}
        ):
            for note in notes:
                log.warning("%s", note)
            _build(config, script, splits, notes, artifact)
        return read_json(artifact.folder / "metrics.json")
