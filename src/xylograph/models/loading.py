"""Opens a saved classifier, importing only the libraries that its kind needs."""

from importlib import import_module
from pathlib import Path

from safetensors import SafetensorError

from xylograph.core.artifact import check_format
from xylograph.core.errors import UserError
from xylograph.core.profile import Profile
from xylograph.core.script import Script
from xylograph.core.textfile import read_json
from xylograph.models.calibration import Calibration
from xylograph.models.classifier import SPEC, Classifier

_KINDS = {
    "majority": ("classifier", "Majority"),
    "blend": ("classifier", "Blend"),
    "linear": ("linear", "Linear"),
    "neural": ("neural", "Neural"),
}


def load_classifier(folder: Path) -> Classifier:
    spec = read_json(folder / SPEC)
    try:
        check_format(spec["format"], folder / SPEC)
        module, name = _KINDS[spec["kind"]]
        kind: type[Classifier] = getattr(import_module(f"xylograph.models.{module}"), name)
        model = kind.read(
            folder, spec["model"], Script(Profile.model_validate(spec["profile"])), spec["classes"]
        )
        model.calibration = Calibration(**spec["calibration"])
    except (KeyError, TypeError, ValueError, RuntimeError, FileNotFoundError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{folder} is damaged or incomplete ({cause}). Copy all of it again, or train again."
        ) from None
    return model
