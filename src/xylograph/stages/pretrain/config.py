"""Settings of the pretrain stage."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from xylograph.core.recipe import Settings, Several

DEFAULT_MINUTES = 10
# The row length and the peak rate of each size.
DEFAULTS = {"tiny": (64, 3e-3), "small": (64, 1.2e-3), "base": (128, 2e-4)}


def _pairs(given: Any) -> Any:
    return (
        dict(pair.strip().rpartition("=")[::2] for pair in given.split(","))
        if isinstance(given, str)
        else given
    )


class PretrainConfig(Settings):
    alternatives = frozenset({"steps", "minutes"})

    language: str
    """A shipped profile (bo, lzh) or the path of one."""
    corpus: Several[str] = Field(min_length=1)
    """Corpus folders or plain text files."""
    out: str
    """The folder to write. The encoder is OUT/model."""
    tokenizer: str | None = None
    """A folder from `tokenize`. By default, one is built from the corpus."""
    size: Literal["tiny", "small", "base"] = "small"
    """2 layers of 128, 4 of 256, or 12 of 768."""
    steps: int | None = Field(default=None, ge=1)
    """Train for this many steps."""
    minutes: float | None = Field(default=None, gt=0)
    """Train for this long. Without steps or minutes, 10 minutes."""
    weights: Annotated[dict[str, Annotated[float, Field(ge=0, le=100)]], BeforeValidator(_pairs)] = Field(
        default={}
    )
    """How often each source of the corpus is read, as SOURCE=2,OTHER=0.5. Others have 1."""
    length: int | None = Field(default=None, ge=16, le=4096)
    """Tokens in a row. By default 64, and 128 for base."""
    batch: int = Field(default=64, ge=1)
    """Rows in a step over all ranks, rounded up to divide among them."""
    rate: float | None = Field(default=None, gt=0)
    """The peak learning rate. By default, one that suits the size."""
    topic: float = Field(default=3, ge=0)
    """The weight of a second loss: predicting the tokens of the surrounding text. 0 turns it off."""
    ranks: int = Field(default=1, ge=1, le=64)
    """DeepSpeed processes on this machine."""
    checkpoint_seconds: float = Field(default=120, gt=0)
    """Seconds between checkpoints. The same command resumes from the last one."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of weights, order and masks."""
    encoding: str | None = None
    """The encoding of text files, where the guess is wrong."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.steps and self.minutes:
            raise ValueError("steps and minutes are both given. Keep one.")
        self.batch += -self.batch % self.ranks
        return self

    @property
    def row_length(self) -> int:
        return self.length or DEFAULTS[self.size][0]

    @property
    def row_width(self) -> int:
        """Tokens of text in a row, without [CLS] and [SEP]."""
        return self.row_length - 2

    @property
    def peak_rate(self) -> float:
        return self.rate or DEFAULTS[self.size][1]

    def progress(self, step: float, seconds: float) -> float:
        """How much of the run is done, from 0 to 1."""
        return step / self.steps if self.steps else seconds / 60 / (self.minutes or DEFAULT_MINUTES)
