"""What a folder holds, and which of its files may leave this machine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xylograph.core.artifact import read_manifest
from xylograph.core.corpus import DATA
from xylograph.core.errors import UserError
from xylograph.core.places import model_folder
from xylograph.core.textfile import read_json
from xylograph.models.saving import SPEC, WEIGHTS

# Only these are sent. Predictions, notes and reports quote a run's text, and a checkpoint has moments.
_TOKENIZER = ["tokenizer.json", "tokenizer_config.json"]
_ENCODER = ["config.json", WEIGHTS, *_TOKENIZER]
_OWN_MODEL = [WEIGHTS, "tokenizer.json", "ngrams.json"]


@dataclass
class Subject:
    kind: str
    folder: Path
    files: list[str]
    manifest: dict[str, Any]
    metrics: dict[str, Any]
    """Both are empty for a model that was copied out of its run."""


def _own_model_files(folder: Path) -> list[str]:
    """A blend has a folder for each member."""
    files = [file for spec in folder.rglob(SPEC) for file in (spec, *map(spec.with_name, _OWN_MODEL))]
    return sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())


def subject_of(path: Path) -> Subject:
    if not path.is_dir():
        raise UserError(f"{path}: there is no such folder. Give the --out of a stage.")
    folder = model_folder(path).resolve()
    run = folder.parent if folder.name == "model" else folder
    manifest = read_manifest(run) or {}
    metrics = read_json(run / "metrics.json") if (run / "metrics.json").is_file() else {}
    if manifest.get("kind") == "corpus":
        kind, files = "corpus", [name for name in manifest["files"] if name.startswith(f"{DATA}/")]
    elif (folder / SPEC).is_file():
        from xylograph.models.classifier import Classifier
        from xylograph.models.loading import load_saved

        kind = "classifier" if isinstance(load_saved(folder), Classifier) else "labeller"
        files = _own_model_files(folder)
    elif (folder / "config.json").is_file():
        kind, files = "encoder", _ENCODER
    elif (folder / "tokenizer.json").is_file():
        kind, files = "tokenizer", _TOKENIZER
    else:
        raise UserError(f"{path} holds no model, tokenizer or corpus. Give the --out of one stage.")
    if missing := [name for name in files if not (folder / name).is_file()]:
        raise UserError(f"{folder} lacks {missing[0]}. Copy all of it again, or make it again.")
    return Subject(kind, folder, files, manifest, metrics)
