"""Which classifiers a run trains."""

from xylograph.comparison.candidates import Candidate, networks
from xylograph.models.presets import PRESETS
from xylograph.stages.classify.config import ClassifyConfig

BASELINES = ("majority", "linear")


def candidates_of(config: ClassifyConfig) -> list[Candidate]:
    """The baselines first and a blend last, since it needs the others."""
    asked: list[str] = list(config.model)
    short_list = ["bert" if config.encoder and not config.embedding else "textcnn"]
    named = [model for model in asked if model in PRESETS]
    blends = not asked or "blend" in asked
    usual = "bert" if config.encoder else "fasttext" if config.corpus or config.vectors else "random"
    return [
        *(Candidate(model, eligible=not asked or model in asked) for model in BASELINES),
        *networks(named or (short_list if blends else []), usual, config, eligible=bool(named) or not asked),
        *([Candidate("blend")] if blends else []),
    ]
