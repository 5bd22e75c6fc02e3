"""Settings of the translate stage."""

from typing import Self

from pydantic import Field, model_validator

from xylograph.runtime.devices import DeviceSettings
from xylograph.runtime.recipe import Settings, Several


class ParallelSettings(Settings):
    source_column: str | int | None = None
    """In tables, the column with the original: its header, or its number from 1."""
    target_column: str | int | None = None
    """The column with the translation."""
    sheet: str | None = None
    """The sheet to read in xlsx files."""
    encoding: str | None = None
    """The encoding of text files, where the guess is wrong."""


class TranslateConfig(DeviceSettings, ParallelSettings):
    language: str
    """Of the originals: a shipped profile or the path of one."""
    target: str = Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]+)*$")
    """The code of the translations' language, such as zh or en."""
    parallel: Several[str] = Field(min_length=1)
    """Tables of originals and translations, or folders of source.txt and target.txt by book."""
    out: str
    """The folder to write. The translator is OUT/model."""
    dev_books: Several[str] = Field(default=[])
    """The books on which the best system is chosen. By default a small one, or a twentieth of the pairs."""
    test_books: Several[str] = Field(default=[])
    """The books that are only scored. The default is like that of dev."""
    drafter: str | None = None
    """A sequence-to-sequence model to tune in place of our network: a folder, or a Hub name."""
    prompt: str | None = None
    """What that model reads before each original, such as "translate Chinese to English:"."""
    drafter_languages: Several[str] = Field(default=[])
    """For a model of many languages, its codes of the two, such as zho_Hant eng_Latn."""
    hidden_size: int | None = Field(default=None, ge=16, le=1024)
    """Of our network. By default 128."""
    epochs: int = Field(default=10, ge=0)
    """The most passes over the training pairs. With 0, --drafter is scored and used as it is."""
    rate: float | None = Field(default=None, gt=0)
    """The peak learning rate. By default, one that suits the network."""
    minutes: float = Field(default=20, gt=0)
    """The longest that the network trains. Its schedule is shortened to fit."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of weights and order."""

    @model_validator(mode="after")
    def _has_its_drafter(self) -> Self:
        if not self.drafter and (self.prompt or self.drafter_languages or not self.epochs):
            raise ValueError(
                "prompt, drafter_languages and 0 epochs are for a pretrained model. Name one with --drafter."
            )
        return self
