"""The training, dev and test examples of a run, and what is odd about them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from xylograph.core.errors import UserError
from xylograph.core.examples import Example, read_examples, respell_labels
from xylograph.core.script import Script
from xylograph.core.spellings import joined_labels, lookalikes
from xylograph.core.tables import TableSettings
from xylograph.models.calibration import UNKNOWN
from xylograph.stages.classify.config import ClassifyConfig
from xylograph.stages.classify.partition import fold_numbers, split_off

DEV_SHARE = 0.1
FOLDS, SMALL_SET = 5, 1000
FEW_DEV = 30
MAX_CLASSES = 1000


class Round(NamedTuple):
    """What one model learns from, and what it is judged on."""

    texts: list[str]
    labels: np.ndarray
    judged: np.ndarray
    """Numbers of dev rows."""


@dataclass
class Splits:
    examples: dict[str, list[Example]]
    classes: list[str]
    notes: list[str]
    folds: list[int] = field(default_factory=list)
    """Under cross-validation, the fold of each training row. Dev is then the rows that have one, from 1."""

    def texts(self, split: str) -> list[str]:
        return [example.text for example in self.examples[split]]

    def judged_texts(self, part: Round) -> list[str]:
        return [self.examples["dev"][number].text for number in part.judged]

    def numbers(self, split: str) -> np.ndarray:
        number = {label: place for place, label in enumerate(self.classes)}
        return np.array([number.get(example.label, UNKNOWN) for example in self.examples[split]])

    @cached_property
    def whole(self) -> Round:
        """The round of the model that is saved."""
        judged = np.arange(0 if self.folds else len(self.examples["dev"]))
        return Round(self.texts("train"), self.numbers("train"), judged)

    @cached_property
    def rounds(self) -> list[Round]:
        """Between them, they judge each dev row once."""
        folds, (texts, labels, _) = np.array(self.folds), self.whole
        return [
            Round(
                list(compress(texts, folds != fold)),
                labels[folds != fold],
                np.flatnonzero(folds[folds > 0] == fold),
            )
            for fold in sorted(set(self.folds) - {0})
        ] or [self.whole]

    @cached_property
    def shares(self) -> np.ndarray:
        return np.bincount(self.numbers("train")) / len(self.examples["train"])

    @property
    def scored(self) -> str:
        """The split that the report is about."""
        return "test" if "test" in self.examples else "dev"


def _require_single_labels(examples: list[Example], name: str) -> None:
    joined = joined_labels(example.label for example in examples)
    if rows := [example for example in examples if example.label in joined]:
        raise UserError(
            f"{name}, line {rows[0].line}: this row has several labels ({_listed(joined[rows[0].label])}), "
            f"as {len(rows)} rows do, and a classifier learns one. Keep one label in each row, "
            "or give --whole-labels to learn each combination as a class."
        )


def _read_training(config: ClassifyConfig, script: Script) -> list[Example]:
    examples: list[Example] = []
    for source in config.train:
        found = read_examples(source, config, script, group_column=config.group_column)
        if not config.whole_labels:
            _require_single_labels(found, source)
        examples += respell_labels(found, sorted({example.label for example in examples}))
    return examples


def _listed(labels: list[str]) -> str:
    return ", ".join(map(repr, labels[:8])) + (f" and {len(labels) - 8} more" if len(labels) > 8 else "")


def _oddities(examples: dict[str, list[Example]], script: Script) -> list[str]:
    sizes = Counter(example.label for example in examples["train"])
    notes = []
    if single := [label for label, size in sizes.items() if size == 1]:
        notes.append(f"Classes with one training example can hardly be learnt: {_listed(single)}.")
    for first, second in lookalikes(sizes)[:8]:
        notes.append(f"The labels {first!r} and {second!r} are nearly the same, and are learnt as two.")
    for split in ("dev", "test"):
        if unknown := sorted({example.label for example in examples.get(split, [])} - sizes.keys()):
            notes.append(
                f"Labels in {split} that training lacks always count as mistakes: {_listed(unknown)}."
            )
    if len(examples["dev"]) < FEW_DEV:
        notes.append(
            f"Dev has only {len(examples['dev'])} rows, so choices made on it are little better than chance."
        )
    labels = defaultdict(set)
    for example in examples["train"]:
        labels[script.key(example.text)].add(example.label)
    if conflicts := sum(len(found) > 1 for found in labels.values()):
        notes.append(f"{conflicts} training texts occur with more than one label.")
    return notes


def read_splits(config: ClassifyConfig, script: Script) -> Splits:
    examples, name = {"train": _read_training(config, script)}, ", ".join(config.train)
    classes = sorted({example.label for example in examples["train"]})
    corrected = [each for path in config.corrections for each in read_examples(path, TableSettings(), script)]
    corrected, keys = respell_labels(corrected, classes), {script.key(each.text) for each in corrected}
    examples["train"] = [each for each in examples["train"] if not keys or script.key(each.text) not in keys]
    classes = sorted({example.label for example in examples["train"] + corrected})
    if len(classes) == 1:
        raise UserError(
            f"{name}, line {(examples['train'] + corrected)[0].line}: "
            f"every row has the label {classes[0]!r}. "
            "Add examples of a second class."
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{name} has {len(classes):,} different labels, and the limit is {MAX_CLASSES:,}. "
            "Check which column is the label, and name it with --label-column."
        )
    notes = []

    def require_some(aside: list[Example]) -> list[Example]:
        if not aside:
            raise UserError(
                f"{name}: no class has two different groups. Add examples, or check --group-column."
                if config.group_column
                else f"{name}: no class has two different texts. Add examples, or check --label-column."
            )
        return aside

    def set_aside(split: str, share: float) -> list[Example]:
        examples["train"], aside = split_off(examples["train"], share, script)
        notes.append(f"No {split} set was given, so {len(aside)} training rows were set aside as one.")
        return require_some(aside)

    test = set_aside("test", config.test_share) if config.test_share and not config.test else []
    count, folds = config.folds or (FOLDS if len(examples["train"]) <= SMALL_SET else 1), []
    if config.dev:
        examples["dev"] = respell_labels(read_examples(config.dev, config, script), classes)
        if not any(example.label in classes for example in examples["dev"]):
            raise UserError(
                f"{config.dev} has none of the training labels ({_listed(classes)}). Spell them alike."
            )
    elif count > 1:
        folds = fold_numbers(examples["train"], count, script)
        examples["dev"] = require_some(list(compress(examples["train"], folds)))
        notes.append(
            f"No dev set was given, so dev scores are from {len(set(folds) - {0})}-fold cross-validation. "
            "The saved model has learnt every training row."
        )
    else:
        examples["dev"] = set_aside("dev", DEV_SHARE)
    if config.test or test:
        examples["test"] = test or respell_labels(read_examples(str(config.test), config, script), classes)
    examples["train"] += corrected
    folds += [0] * len(corrected) if folds else []
    return Splits(examples, classes, notes + _oddities(examples, script), folds)
