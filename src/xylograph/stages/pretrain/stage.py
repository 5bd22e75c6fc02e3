"""Turn the corpus into ids, run the ranks, and keep the encoder."""

from functools import partial
from pathlib import Path
from typing import Any

from xylograph.core.allocator import give_back_memory
from xylograph.core.artifact import claim, digest
from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError
from xylograph.core.places import encoder_digest
from xylograph.core.profile import Profile
from xylograph.core.progress import log
from xylograph.core.provenance import provenance
from xylograph.core.script import load_scripts
from xylograph.core.textfile import read_json
from xylograph.report.charts import line_chart
from xylograph.report.pages import write_page
from xylograph.stages.pretrain.config import MECHANICS, PretrainConfig
from xylograph.stages.pretrain.launch import Train, launch
from xylograph.stages.pretrain.start import PREPARED, given_tokenizer, prepare
from xylograph.stages.pretrain.words import words_digest


def _write_report(folder: Path, profile: Profile) -> None:
    metrics = read_json(folder / "metrics.json")
    curves = {"training": metrics["curves"]["train"], "held out": metrics["curves"]["dev"]}
    chart = line_chart(curves, "tokens seen", "masked-token loss")
    write_page("pretrain.html", folder / "report.html", profile=profile, metrics=metrics, chart=chart)


def _lead(config: PretrainConfig, train: Train) -> dict[str, Any]:
    script = load_scripts(config.language)
    inputs = {"corpus": Corpus(config.corpus).digest(), "profile": script.profile.digest()}
    tokenizer = None
    if config.tokenizer:
        tokenizer = given_tokenizer(Path(config.tokenizer), script)
        inputs["tokenizer"] = digest([Path(config.tokenizer, "tokenizer.json")])
    if config.encoder:
        inputs["encoder"] = encoder_digest(config.encoder)
    if config.words:
        inputs["words"] = words_digest(config.words)
    with claim(config.out, "pretraining run") as artifact:
        if not artifact.is_current(config.model_dump(exclude=MECHANICS), inputs):
            others = artifact.others_holding("checkpoints/step-*")
            for checkpoint in others:
                log.warning("%s is of a run with other settings. It is kept until you delete it.", checkpoint)
            if not (artifact.scratch / PREPARED).exists():
                try:
                    prepare(config, script, tokenizer, artifact.draft, artifact.scratch)
                except (UserError, OSError):
                    artifact.discard()
                    raise
                give_back_memory()
            train(artifact.draft, artifact.scratch)
            _write_report(artifact.draft, script.profile)
            encoders = [config.encoder] if config.encoder else []
            artifact.finish(spare=others, provenance=provenance(script, config.corpus, encoders))
        return read_json(artifact.folder / "metrics.json")


def run(config: PretrainConfig) -> dict[str, Any]:
    return launch(config, partial(_lead, config))
