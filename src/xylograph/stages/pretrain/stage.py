"""Turn the corpus into ids, run the ranks, and keep the encoder."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokenizers import Tokenizer

from xylograph.core.artifact import Artifact, claim, digest, require_finished
from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError
from xylograph.core.profile import load_profile
from xylograph.core.progress import log
from xylograph.core.script import Script
from xylograph.core.textfile import read_json
from xylograph.core.worker import ALLOCATOR, run_workers
from xylograph.models import vocabulary
from xylograph.report.charts import line_chart
from xylograph.report.pages import write_page
from xylograph.stages.pretrain.config import PretrainConfig
from xylograph.stages.pretrain.stream import Stream, has_stream, write_stream

ENVIRONMENT = {**ALLOCATOR, "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}


def _given_tokenizer(folder: Path, script: Script) -> Tokenizer:
    require_finished(folder)
    tokenizer = vocabulary.load_tokenizer(folder)
    if lacking := [token for token in vocabulary.SPECIALS.values() if tokenizer.token_to_id(token) is None]:
        raise UserError(f"{folder} has no {lacking[0]} token. Make a tokenizer with `xylograph tokenize`.")
    if not any(script.units(entry) and script.is_word(entry) for entry in tokenizer.get_vocab()):
        raise UserError(f"{folder} has no {script.profile.name} entries. Check --tokenizer and --language.")
    return tokenizer


def _prepare(
    config: PretrainConfig, corpus: Corpus, script: Script, tokenizer: Tokenizer | None, artifact: Artifact
) -> None:
    log.info("tokenizing %s", corpus.name)
    tokenizer = tokenizer or vocabulary.unit_tokenizer(vocabulary.count_units(corpus.texts(), script), script)
    try:
        vocabulary.save_tokenizer(tokenizer, artifact.draft / "model", config.row_length)
        write_stream(corpus, vocabulary.TextEncoder(tokenizer, script), artifact.scratch, config.row_length)
        Stream(artifact.scratch, config.row_width, config.weights, config.seed)  # checks the weights
    except UserError:
        shutil.rmtree(artifact.draft)
        shutil.rmtree(artifact.scratch)
        raise


def _train(config: PretrainConfig, artifact: Artifact) -> None:
    with TemporaryDirectory(prefix="xylograph-") as meeting:
        job = {
            "config": config.model_dump(),
            "draft": str(artifact.draft),
            "work": str(artifact.scratch),
            "rendezvous": f"{meeting}/ranks",
        }
        jobs = [json.dumps({**job, "rank": rank}) for rank in range(config.ranks)]
        run_workers("xylograph.stages.pretrain.loop", jobs, ENVIRONMENT)


def run(config: PretrainConfig) -> dict[str, Any]:
    script = Script(load_profile(config.language))
    corpus = Corpus(config.corpus, script, config.encoding)
    inputs = {"corpus": corpus.digest(), "profile": script.profile.digest()}
    tokenizer = None
    if config.tokenizer:
        tokenizer = _given_tokenizer(Path(config.tokenizer), script)
        inputs["tokenizer"] = digest([Path(config.tokenizer, "tokenizer.json")])
    with claim(config.out, "pretraining run") as artifact:
        if not artifact.is_current(config.model_dump(exclude={"checkpoint_seconds", "ranks"}), inputs):
            if not has_stream(artifact.scratch):
                _prepare(config, corpus, script, tokenizer, artifact)
            _train(config, artifact)
            metrics = read_json(artifact.draft / "metrics.json")
            curves = {"training": metrics["curves"]["train"], "held out": metrics["curves"]["dev"]}
            chart = line_chart(curves, "tokens seen", "masked-token loss")
            write_page(
                "pretrain.html",
                artifact.draft / "report.html",
                profile=script.profile,
                metrics=metrics,
                chart=chart,
            )
            artifact.finish()
        return read_json(artifact.folder / "metrics.json")
