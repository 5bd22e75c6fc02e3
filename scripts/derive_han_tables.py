"""Derive the Han tables in tokenization/profiles from Unihan (Debian: the unicode-data package) and OpenCC.

python scripts/derive_han_tables.py /usr/share/unicode
"""

import bz2
import re
import sys
from collections import defaultdict
from pathlib import Path

from opencc import OpenCC
from scipy.cluster.hierarchy import DisjointSet

VARIANTS = {"kSemanticVariant", "kSimplifiedVariant", "kSpoofingVariant", "kTraditionalVariant", "kZVariant"}
# The first two levels of the Table of General Standard Chinese Characters. The third has variants for names.
IN_GENERAL_USE = 6500
UNIHAN = """the Unihan
# database, (c) Unicode, Inc., under the Unicode licence: https://www.unicode.org/license.txt"""
OPENCC = """the conversions
# of OpenCC, under the Apache License 2.0: https://github.com/BYVoid/OpenCC"""


def entries(file: Path, fields: set[str]) -> list[str]:
    with bz2.open(file, "rt", encoding="utf-8") as lines:
        return [line for line in lines if line.startswith("U+") and line.split("\t")[1] in fields]


def characters(line: str) -> list[str]:
    return [chr(int(code, 16)) for code in re.findall(r"U\+([0-9A-F]+)", line)]


def variants(folder: Path) -> list[str]:
    groups = DisjointSet()
    for forms in map(characters, entries(folder / "Unihan_Variants.txt.bz2", VARIANTS)):
        for form in forms:
            groups.add(form)
            groups.merge(forms[0], form)
    return sorted("".join(sorted(group)) for group in groups.subsets() if len(group) > 1)


def radicals(folder: Path) -> list[str]:
    groups: dict[int, str] = defaultdict(str)
    for line in entries(folder / "Unihan_IRGSources.txt.bz2", {"kRSUnicode"}):
        groups[int(re.split(r"['.]", line.split("\t")[2])[0])] += characters(line)[0]
    return [groups[number] for number in sorted(groups)]


def converted() -> list[tuple[str, str]]:
    """Each character with another that it converts to."""
    han = [chr(point) for point in (*range(0x3400, 0xA000), *range(0x20000, 0x323B0))]
    return [
        (form, other)
        for name in ("t2s", "s2t", "t2tw", "t2hk")
        for form, other in zip(han, OpenCC(name).convert("\n".join(han)).split("\n"), strict=True)
        if form != other
    ]


def more_forms(known: list[str], conversions: list[tuple[str, str]]) -> list[str]:
    """The conversions that the variants do not have."""
    group_of = {form: group for group in known for form in group}
    return sorted({"".join(sorted(pair)) for pair in conversions if pair[1] not in group_of.get(pair[0], "")})


def distinct(folder: Path, conversions: list[tuple[str, str]]) -> list[str]:
    """The parts of each group that joins standard characters, of which none is a variant of another.

    A variant stays with the character that has its radical, or else with the best attested link.
    """
    listed = entries(folder / "Unihan_OtherMappings.txt.bz2", {"kTGH"})
    standard = {characters(line)[0] for line in listed if int(line.rpartition(":")[2]) <= IN_GENERAL_USE}
    radical = {form: number for number, group in enumerate(radicals(folder)) for form in group}
    links = []
    for line in entries(folder / "Unihan_Variants.txt.bz2", VARIANTS):
        head, field, others = line.split("\t")
        for other in others.split():
            first, second = characters(head + other)
            # Links by shape or by simplification are the surest, and those of Lau's Cantonese the least.
            doubt = (field == "kSemanticVariant", other.endswith("<kLau"), -other.count(","))
            links.append((radical[first] != radical[second], doubt, first, second))
    forms = [form for *_, first, second in [*conversions, *links] for form in (first, second)]
    groups, parts = DisjointSet(forms), DisjointSet(forms)
    for pair in conversions:
        groups.merge(*pair)
        parts.merge(*pair)
    for *_, first, second in sorted(links):
        groups.merge(first, second)
        if not (parts.subset(first) & standard and parts.subset(second) & standard):
            parts.merge(first, second)
    return sorted("".join(sorted(part)) for part in parts.subsets() if part != groups.subset(min(part)))


def write(name: str, what: str, source: str, rows: list[str]) -> None:
    target = Path(__file__).parents[1] / "tokenization/profiles" / name
    header = f"# Each line lists {what}. Derived by scripts/derive_han_tables.py from {source}"
    target.write_text("\n".join([header, *rows, ""]), encoding="utf-8")


if __name__ == "__main__":
    unihan, pairs = Path(sys.argv[1]), converted()
    write("han-variants.txt", "forms of one character", UNIHAN, known := variants(unihan))
    write("han-forms.txt", "two forms of one character", OPENCC, more_forms(known, pairs))
    write("han-distinct.txt", "a character of its own, in all its forms", UNIHAN, distinct(unihan, pairs))
    write("han-radicals.txt", "the characters of one Kangxi radical", UNIHAN, radicals(unihan))
