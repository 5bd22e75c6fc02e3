"""The training, dev and test examples of a run, and what is odd about them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import mode

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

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


def split_off(examples: list[Example], share: float, script: Script) -> tuple[list[Example], list[Example]]:
    """About that share of each class, the same for every seed. Copies and groups stay on one side."""
    linked = DisjointSet(range(len(examples)))
    firsts: dict[bytes | str, int] = {}
    for number, example in enumerate(examples):
        linked.merge(number, firsts.setdefault(script.key(example.text), number))
        if example.piece:
            linked.merge(number, firsts.setdefault(example.piece, number))
    by_class = defaultdict(list)
    for numbers in sorted(map(sorted, linked.subsets())):
        group = [examples[number] for number in numbers]
        by_class[mode(example.label for example in group)].append(group)
    random = np.random.default_rng(0)
    aside: set[Example] = set()
    for _, groups in sorted(by_class.items()):
        shuffled = [groups[number] for number in random.permutation(len(groups))]
        room, taken = round(share * sum(map(len, groups))), []
        for group in shuffled:
            if len(group) <= room:
                room -= len(group)
                taken.append(group)
        aside.update(chain.from_iterable((taken or [min(shuffled, key=len)])[: len(groups) - 1]))
    # A class whose only rows lie in another class's groups must still be learnt.
    learnt = {example.label for example in examples if example not in aside}
    aside = {example for example in aside if example.label in learnt}
    return [each for each in examples if each not in aside], [each for each in examples if each in aside]


def _read_training(config: ClassifyConfig, script: Script) -> list[Example]:
    examples: list[Example] = []
    for source in config.train:
        found = read_examples(source, config, script, group_column=config.group_column)
        examples += respell_labels(found, sorted({example.label for example in examples}))
    return examples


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
    examples, name = {"train": _read_training(config, script)}, ", ".join(config.train)
    classes = sorted({example.label for example in examples["train"]})
    if len(classes) == 1:
        raise UserError(
            f"{name}, line {examples['train'][0].line}: every row has the label {classes[0]!r}. "
            "Add examples of a second class."
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{name} has {len(classes):,} different labels, and the limit is {MAX_CLASSES:,}. "
            "Check which column is the label, and name it with --label-column."
        )
    notes = []

    def set_aside(split: str, share: float) -> list[Example]:
        examples["train"], aside = split_off(examples["train"], share, script)
        if not aside:
            raise UserError(
                f"{name}: no class has two different groups. Add examples, or check --group-column."
                if config.group_column
                else f"{name}: no class has two different texts. Add examples, or check --label-column."
            )
        notes.append(f"No {split} set was given, so {len(aside)} training rows were set aside as one.")
        return aside

    test = set_aside("test", config.test_share) if config.test_share and not config.test else []
    if config.dev:
        examples["dev"] = respell_labels(read_examples(config.dev, config, script), classes)
        if not any(example.label in classes for example in examples["dev"]):
            raise UserError(
                f"{config.dev} has none of the training labels ({_listed(classes)}). Spell them alike."
            )
    else:
        examples["dev"] = set_aside("dev", DEV_SHARE)
    if config.test or test:
        examples["test"] = test or respell_labels(read_examples(str(config.test), config, script), classes)
    return Splits(examples, classes, notes + _oddities(examples, script))
