"""Which models a run trains."""

from typing import NamedTuple

from xylograph.models.presets import PRESETS, Embedding
from xylograph.stages.classify.config import ClassifyConfig

BASELINES = ("majority", "linear")


class Candidate(NamedTuple):
    model: str
    embedding: str = ""
    eligible: bool = True
    """Off for a model that is trained only to compare with, or to blend."""

    @property
    def name(self) -> str:
        return (
            f"{self.model}-{self.embedding}"
            if self.embedding and not self.model.startswith("bert")
            else self.model
        )


def _neural(models: list[str], config: ClassifyConfig, eligible: bool) -> list[Candidate]:
    has_text = config.corpus or config.vectors
    best_at_hand: Embedding = "bert" if config.encoder else "fasttext" if has_text else "random"
    embeddings = list(dict.fromkeys(config.embedding or [best_at_hand]))
    return [
        Candidate(model, embedding, eligible)
        for model in dict.fromkeys(models)
        for embedding in (["bert"] if model.startswith("bert") else embeddings)
    ]


def candidates_of(config: ClassifyConfig) -> list[Candidate]:
    """The baselines first and a blend last, since it needs the others."""
    asked: list[str] = list(config.model)
    short_list = ["bert" if config.encoder and not config.embedding else "textcnn"]
    named = [model for model in asked if model in PRESETS]
    blends = not asked or "blend" in asked
    return [
        *(Candidate(model, eligible=not asked or model in asked) for model in BASELINES),
        *_neural(named or (short_list if blends else []), config, eligible=bool(named) or not asked),
        *([Candidate("blend")] if blends else []),
    ]
