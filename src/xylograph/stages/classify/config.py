"""Settings of the classify stage."""

from pydantic import Field

from xylograph.comparison.settings import ComparisonSettings
from xylograph.core.recipe import Several
from xylograph.core.tables import TableSettings
from xylograph.models.presets import ModelName


class ClassifyConfig(ComparisonSettings, TableSettings):
    train: str
    """The labelled file to learn from: TSV, CSV, JSON Lines or xlsx."""
    dev: str | None = None
    """The labelled file that makes every choice. By default, a part of train."""
    test: str | None = None
    """The labelled file that is only scored."""
    model: Several[ModelName] = Field(default=[])
    """The models to choose among. By default, a short list."""
    batch: int = Field(default=32, ge=1)
    """Examples in a step."""
