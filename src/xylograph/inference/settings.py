"""Settings of `predict` and `evaluate`."""

from pydantic import Field

from xylograph.core.recipe import Pattern, Several
from xylograph.core.spans.settings import LayoutSettings, SpanSettings, Task
from xylograph.core.tables import TableSettings


class PredictSettings(LayoutSettings):
    then: Several[str] = Field(default=[])
    """More models to run on the same text. They read it with the marks that an earlier one predicted."""
    words: str | None = None
    """A word list: a word on each line, and perhaps a tab and its type, or - to forbid it as an entity."""
    convert: str | None = None
    """An OpenCC conversion, such as s2t, of what the models read. The output keeps your characters."""


class EvaluateSettings(TableSettings, SpanSettings):
    task: Task | None = None
    """What a file of spans is scored as. By default, what its format suggests."""
    language: str | None = None
    """The profile of a file of spans. By default, the shipped one that fits."""


class RestoreSettings(LayoutSettings):
    language: str | None = None
    """The text's profile. By default that of the run, or else the shipped one that fits."""
    top: int = Field(default=10, ge=1, le=100)
    """How many readings to propose for a gap."""
    lost: Several[Pattern] = Field(default=[])
    """Matches how your edition marks one lost unit, besides the profile's marks."""
