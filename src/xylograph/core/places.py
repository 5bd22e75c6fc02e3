"""Where a named model is: in a run's folder, in a folder of its own, or on the Hub."""

from pathlib import Path

from xylograph.core.artifact import digest, require_finished
from xylograph.core.errors import UserError


def model_folder(path: Path) -> Path:
    """The model of a run's folder, or the folder itself."""
    require_finished(path)
    return path / "model" if (path / "model").is_dir() else path


def is_hub_name(name: str) -> bool:
    """A Hub name has at most one slash, and its owner is no folder here."""
    path = Path(name)
    return 0 < len(path.parts) <= 2 and not (
        path.is_absolute() or name[0] == "." or Path(path.parts[0]).exists()
    )


def encoder_place(name: str, flag: str = "--encoder") -> str:
    if Path(name).is_dir():
        return str(model_folder(Path(name)))
    if not is_hub_name(name):
        raise UserError(
            f"{flag} {name}: there is no such folder. Check the path, or run `make pretrain` first."
        )
    return name


def encoder_digest(name: str) -> str:
    place = encoder_place(name)
    return digest([Path(place)]) if Path(place).is_dir() else place
