"""A study's runs: their settings, all checked before the first one starts, and how each is made."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from xylograph.core.artifact import read_manifest
from xylograph.core.errors import UserError, suggest
from xylograph.core.pinned import is_address
from xylograph.core.profile import load_profile
from xylograph.core.progress import log
from xylograph.core.recipe import Settings, filled, resolve
from xylograph.core.script import Script
from xylograph.core.textfile import read_json
from xylograph.stages.classify.candidates import candidates_of as classifiers_of
from xylograph.stages.classify.config import ClassifyConfig
from xylograph.stages.crawlers.config import CrawlConfig
from xylograph.stages.label.candidates import candidates_of as labellers_of
from xylograph.stages.label.config import LabelConfig
from xylograph.stages.pretrain.config import PretrainConfig
from xylograph.stages.tokenization.config import TokenizeConfig
from xylograph.studies.settings import Study, ToolConfig, WordsConfig


class Stage(NamedTuple):
    settings: type[Settings]
    module: str
    """Its `run` takes the settings."""
    likes: tuple[str, ...] = ()
    """The stages whose data it can take."""


STAGES = {
    "crawl": Stage(CrawlConfig, "stages.crawlers.stage"),
    "tokenize": Stage(TokenizeConfig, "stages.tokenization.stage"),
    "pretrain": Stage(PretrainConfig, "stages.pretrain.stage"),
    "classify": Stage(ClassifyConfig, "stages.classify.stage"),
    "label": Stage(LabelConfig, "stages.label.stage"),
    "words": Stage(WordsConfig, "studies.words", ("classify",)),
    "tool": Stage(ToolConfig, "studies.tools", ("classify", "label")),
}


@dataclass
class Run:
    name: str
    stage: str
    config: Any
    shared: bool
    """Whether its folder lies outside the study, and so is never made again."""
    like: "Run | None"
    winner_of: "Run | None"

    @property
    def folder(self) -> Path:
        return Path(self.config.out)

    @property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.folder / "metrics.json")

    @property
    def script(self) -> Script:
        return Script(load_profile((self.like or self).config.language))

    @property
    def models(self) -> list[str]:
        """Those whose predictions it keeps, as far as its settings tell."""
        if self.winner_of or self.stage not in ("classify", "label"):
            return []
        config = self.config
        found = labellers_of(config, self.script.profile) if self.stage == "label" else classifiers_of(config)
        return [candidate.name for candidate in found if candidate.eligible]

    @property
    def may_have_test(self) -> bool:
        """A corpus may hold one out, and may be yet to make."""
        if self.stage == "classify":
            return bool(self.config.test or self.config.test_share)
        paths = (source.path for source in self.config.train)
        return bool(self.config.test) or not all(is_address(path) or Path(path).is_file() for path in paths)

    def no_test(self) -> UserError:
        return UserError(f"{self.name} has no test set, so nothing can be compared with it. Give it one.")

    def best_over_encoder(self) -> str:
        score = "f1" if self.stage == "label" else "macro_f1"
        rows = [row for row in self.metrics["comparison"] if row["model"].startswith("bert")]
        return max(rows, key=lambda row: row["dev"][score]["mean"])["model"].partition("@")[0]

    def make(self) -> None:
        if self.shared and read_manifest(self.folder):
            log.info("%s is used as it is", self.folder)
            return
        if self.winner_of:
            self.config = self.config.model_copy(update={"model": [self.winner_of.best_over_encoder()]})
        import_module(f"xylograph.{STAGES[self.stage].module}").run(self.config, *filter(None, [self.like]))


def earlier_run(name: Any, runs: Mapping[str, Run]) -> Run:
    if not isinstance(name, str) or name not in runs:
        raise UserError(f"there is no run {name!r} before this. {suggest(str(name), runs)}")
    return runs[name]


def _planned(name: str, given: dict[str, Any], out: Path, earlier: Mapping[str, Run]) -> Run:
    # In a command, a folder stays one argument whatever its name.
    spelled = shlex.quote if given.get("stage") == "tool" else str
    keys = filled(given, {other: spelled(str(run.folder)) for other, run in earlier.items()})
    stage, recipe, shared = (str(keys.pop(key, "")) for key in ("stage", "recipe", "shared"))
    if stage not in STAGES:
        raise UserError(f"{stage!r} is no stage. {suggest(stage, STAGES)}")
    winner_of = earlier_run(keys.pop("winner_of"), earlier) if "winner_of" in keys else None
    if winner_of and not any(model.startswith("bert") for model in winner_of.models):
        raise UserError(f"{winner_of.name} has no model over an encoder, and so no winner. Name another run.")
    config = resolve(STAGES[stage].settings, recipe, {**keys, "out": shared or str(out / name)})
    like = earlier_run(keys["like"], earlier) if "like" in keys else None
    if like and like.stage not in STAGES[stage].likes:
        raise UserError(f"{like.name} has no labelled data of that kind. Give `like` another run.")
    if like and not like.may_have_test:
        raise like.no_test()
    return Run(name, stage, config, bool(shared), like, winner_of)


def plan(study: Study) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    for name, given in study.run.items():
        try:
            runs[name] = _planned(name, given, Path(study.out), runs)
        except UserError as error:
            raise UserError(f"[run.{name}]: {error}") from None
    return runs
