"""Settings of the classify stage."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from xylograph.core.recipe import Several
from xylograph.core.tables import TableSettings
from xylograph.models.presets import Embedding, ModelName


class ClassifyConfig(TableSettings):
    alternatives = frozenset({"seed", "seeds"})

    language: str
    """A shipped profile (bo, lzh) or the path of one."""
    train: str
    """The labelled file to learn from: TSV, CSV, JSON Lines or xlsx."""
    out: str
    """The folder to write. The best model on dev is OUT/model."""
    dev: str | None = None
    """The labelled file that makes every choice. By default, a part of train."""
    test: str | None = None
    """The labelled file that is only scored."""
    model: Several[ModelName] = Field(default=[])
    """The models to choose among. By default, a short list."""
    embedding: Several[Embedding] = Field(default=[])
    """What the six encoders read. By default, the best that the other settings allow."""
    encoder: str | None = None
    """A folder from `pretrain`, or the name of a Hub model."""
    corpus: Several[str] = Field(default=[])
    """The pretraining text. fastText is trained on it, and test items are looked for in it."""
    vectors: str | None = None
    """A published .vec file, in place of training fastText."""
    seed: int | None = Field(default=None, ge=0, lt=2**32)
    """The one seed to train with. By default, 0."""
    seeds: int | None = Field(default=None, ge=1)
    """Train with this many seeds, from 0, and report the spread."""
    epochs: int | None = Field(default=None, ge=1)
    """The most passes over the training set. By default, a number that suits its size."""
    patience: int = Field(default=3, ge=1)
    """Stop after this many epochs with no gain on dev."""
    batch: int = Field(default=32, ge=1)
    """Examples in a step."""
    rate: Several[Annotated[float, Field(gt=0)]] = Field(default=[])
    """The peak learning rate. Several are tried on the first seed, and the best on dev is kept."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.seed is not None and self.seeds:
            raise ValueError("seed and seeds are both given. Keep one.")
        if not self.encoder and {"bert", "bert-random"} & {*self.model, *self.embedding}:
            raise ValueError(
                "bert needs --encoder. Give a folder from `pretrain`, or the name of a Hub model."
            )
        return self

    @property
    def all_seeds(self) -> list[int]:
        return list(range(self.seeds)) if self.seeds else [self.seed or 0]
