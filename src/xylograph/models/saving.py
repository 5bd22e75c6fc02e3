"""The files of a saved model: JSON and safetensors, so that loading one runs no code from it."""

from pathlib import Path
from typing import Any

from xylograph.core.artifact import FORMAT
from xylograph.core.profile import Profile
from xylograph.core.textfile import write_json

SPEC = "xylograph.json"
WEIGHTS = "model.safetensors"


def write_spec(
    folder: Path, task: str, kind: str, facts: dict[str, Any], own: dict[str, Any], profile: Profile
) -> None:
    spec = {"format": FORMAT, "task": task, "kind": kind, **facts, "model": own}
    write_json(folder / SPEC, {**spec, "profile": profile.model_dump()})
