"""Settings of the classify stage."""

from pydantic import Field

from xylograph.comparison.settings import ComparisonSettings
from xylograph.core.recipe import Several
from xylograph.core.tables import TableSettings
from xylograph.models.presets import ModelName


class ClassifyConfig(ComparisonSettings, TableSettings):
    train: Several[str] = Field(min_length=1)
    """The labelled files to learn from: TSV, CSV, JSON Lines or xlsx."""
    dev: str | None = None
    """The labelled file that makes every choice. By default, a part of train."""
    test: str | None = None
    """The labelled file that is only scored."""
    test_share: float | None = Field(default=None, ge=0.01, le=0.5)
    """Without --test: about this share of train is set aside as the test set."""
    group_column: str | int | None = None
    """A column, such as the author, whose rows stay together when dev or test is set aside."""
    model: Several[ModelName] = Field(default=[])
    """The models to choose among. By default, a short list."""
    batch: int = Field(default=32, ge=1)
    """Examples in a step."""
