"""The training, dev and test examples of a run, and what is odd about them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xylograph.core.errors import UserError
from xylograph.core.examples import Example, read_examples, respell_labels
from xylograph.core.script import Script
from xylograph.models.calibration import UNKNOWN
from xylograph.stages.classify.config import ClassifyConfig

DEV_SHARE = 0.1
FEW_DEV = 30
MAX_CLASSES = 1000


@dataclass
class Splits:
    examples: dict[str, list[Example]]
    classes: list[str]
    notes: list[str]

    def texts(self, split: str) -> list[str]:
        return [example.text for example in self.examples[split]]

    def numbers(self, split: str) -> np.ndarray:
        number = {label: place for place, label in enumerate(self.classes)}
        return np.array([number.get(example.label, UNKNOWN) for example in self.examples[split]])

    @cached_property
    def shares(self) -> np.ndarray:
        return np.bincount(self.numbers("train")) / len(self.examples["train"])

    @property
    def scored(self) -> str:
        """The split that the report is about."""
        return "test" if "test" in self.examples else "dev"


def split_off_dev(examples: list[Example], script: Script) -> tuple[list[Example], list[Example]]:
    """A tenth of each class, the same for every seed. Copies of a text stay on one side."""
    copies = defaultdict(list)
    for example in examples:
        copies[script.key(example.text)].append(example)
    by_class = defaultdict(list)
    for group in copies.values():
        by_class[group[0].label].append(group)
    random = np.random.default_rng(0)
    dev: set[Example] = set()
    for _, groups in sorted(by_class.items()):
        count = min(max(round(DEV_SHARE * len(groups)), 1), len(groups) - 1)
        dev.update(
            example for number in random.permutation(len(groups))[:count] for example in groups[number]
        )
    # A class whose only rows are copies of another class's must still be learnt.
    learnt = {example.label for example in examples if example not in dev}
    dev = {example for example in dev if example.label in learnt}
    return [each for each in examples if each not in dev], [each for each in examples if each in dev]


def _listed(labels: list[str]) -> str:
    return ", ".join(map(repr, labels[:8])) + (f" and {len(labels) - 8} more" if len(labels) > 8 else "")


def _oddities(examples: dict[str, list[Example]], script: Script) -> list[str]:
    sizes = Counter(example.label for example in examples["train"])
    notes = []
    if single := [label for label, size in sizes.items() if size == 1]:
        notes.append(f"Classes with one training example can hardly be learnt: {_listed(single)}.")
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
    examples = {"train": read_examples(config.train, config, script)}
    classes = sorted({example.label for example in examples["train"]})
    if len(classes) == 1:
        raise UserError(
            f"{config.train}, line {examples['train'][0].line}: every row has the label {classes[0]!r}. "
            "Add examples of a second class."
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{config.train} has {len(classes):,} different labels, and the limit is {MAX_CLASSES:,}. "
            "Check which column is the label, and name it with --label-column."
        )
    notes = []
    if config.dev:
        examples["dev"] = respell_labels(read_examples(config.dev, config, script), classes)
        if not any(example.label in classes for example in examples["dev"]):
            raise UserError(
                f"{config.dev} has none of the training labels ({_listed(classes)}). Spell them alike."
            )
    else:
        examples["train"], examples["dev"] = split_off_dev(examples["train"], script)
        if not examples["dev"]:
            raise UserError(
                f"{config.train}: no class has two different texts. Add examples, or check --label-column."
            )
        notes.append(f"No dev set was given, so {len(examples['dev'])} training rows were set aside as one.")
    if config.test:
        examples["test"] = respell_labels(read_examples(config.test, config, script), classes)
    return Splits(examples, classes, notes + _oddities(examples, script))
