"""Divides labelled rows class by class, the same for every seed. Copies and groups stay together."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from statistics import mode

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from xylograph.core.examples import Example
from xylograph.core.script import Script


def _groups_by_class(examples: list[Example], script: Script) -> Iterator[list[list[int]]]:
    """For each class, the row numbers of its groups, shuffled."""
    linked = DisjointSet(range(len(examples)))
    firsts: dict[bytes | str, int] = {}
    for number, example in enumerate(examples):
        linked.merge(number, firsts.setdefault(script.key(example.text), number))
        if example.piece:
            linked.merge(number, firsts.setdefault(example.piece, number))
    by_class = defaultdict(list)
    for group in sorted(map(sorted, linked.subsets())):
        by_class[mode(examples[number].label for number in group)].append(group)
    random = np.random.default_rng(0)
    for _, groups in sorted(by_class.items()):
        yield [groups[number] for number in random.permutation(len(groups))]


def split_off(examples: list[Example], share: float, script: Script) -> tuple[list[Example], list[Example]]:
    """The rest, and about that share of each class."""
    aside: set[int] = set()
    for groups in _groups_by_class(examples, script):
        room, taken = round(share * sum(map(len, groups))), []
        for group in groups:
            if len(group) <= room:
                room -= len(group)
                taken.append(group)
        aside.update(chain.from_iterable((taken or [min(groups, key=len)])[: len(groups) - 1]))
    # A class whose only rows lie in another class's groups must still be learnt.
    learnt = {example.label for number, example in enumerate(examples) if number not in aside}
    aside = {number for number in aside if examples[number].label in learnt}
    return [each for number, each in enumerate(examples) if number not in aside], [
        examples[n] for n in sorted(aside)
    ]


def fold_numbers(examples: list[Example], count: int, script: Script) -> list[int]:
    """Each row's fold, from 1. A class that one fold has alone gets 0 instead, and is always learnt."""
    folds, totals, every_group = np.zeros(len(examples), int), np.zeros(count, int), []
    for groups in _groups_by_class(examples, script):
        sizes = np.zeros(count, int)
        for group in sorted(groups, key=len, reverse=True):
            emptiest = np.lexsort((totals + sizes, sizes))[0]
            folds[group] = emptiest + 1
            sizes[emptiest] += len(group)
        totals += sizes
        every_group += groups
    homes = defaultdict(set)
    for example, fold in zip(examples, folds, strict=True):
        homes[example.label].add(fold)
    for group in every_group:
        if any(len(homes[examples[number].label]) == 1 for number in group):
            folds[group] = 0
    return folds.tolist()
