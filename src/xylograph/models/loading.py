"""Opens a saved model, importing only the libraries that its kind needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from xylograph.core.artifact import check_format
from xylograph.core.errors import UserError
from xylograph.core.profile import Profile
from xylograph.core.script import Script
from xylograph.core.spans.cells import Cutter, Habits
from xylograph.core.textfile import read_json
from xylograph.models.calibration import Calibration
from xylograph.models.classifier import Classifier
from xylograph.models.labelling.labeller import Labeller, Tuning
from xylograph.models.labelling.tags import TagSet
from xylograph.models.saving import SPEC

_CLASSIFIERS = {
    "majority": "classifier.Majority",
    "blend": "classifier.Blend",
    "linear": "linear.Linear",
    "neural": "neural.Neural",
}
_LABELLERS = {
    "baseline": "labelling.counting.Baseline",
    "hmm": "labelling.counting.Hmm",
    "crf": "labelling.crfsuite.Crf",
    "hinted": "labelling.hinted.Hinted",
    "neural": "labelling.neural.Neural",
    "blend": "labelling.blend.Blend",
}


def _class(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"xylograph.models.{module}"), name)


@contextmanager
def saved_spec(folder: Path) -> Iterator[dict[str, Any]]:
    spec = read_json(folder / SPEC)
    try:
        check_format(spec["format"], folder / SPEC)
        yield spec
    except (KeyError, TypeError, ValueError, RuntimeError, FileNotFoundError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{folder} is damaged or incomplete ({cause}). Copy all of it again, or train again."
        ) from None


def load_classifier(folder: Path) -> Classifier:
    with saved_spec(folder) as spec:
        script = Script(Profile.model_validate(spec["profile"]))
        model = _class(_CLASSIFIERS[spec["kind"]]).read(folder, spec["model"], script, spec["classes"])
        model.calibration = Calibration(**spec["calibration"])
        return model


def load_labeller(folder: Path) -> Labeller:
    with saved_spec(folder) as spec:
        cutter = Cutter(Script(Profile.model_validate(spec["profile"])), Habits(**spec["habits"]))
        tags = TagSet(spec["task"], spec["labels"])
        model = _class(_LABELLERS[spec["kind"]]).read(folder, spec["model"], cutter, tags)
        model.tuning = Tuning(**spec["tuning"])
        return model


def load_saved(folder: Path) -> Classifier | Labeller:
    with saved_spec(folder) as spec:
        task = spec["task"]
    if task == "translate":
        raise UserError(f"{folder} is a translator, which only `xylograph translate` and the workbench open.")
    return load_classifier(folder) if task == "classify" else load_labeller(folder)
