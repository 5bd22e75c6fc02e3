"""Derive the Han tables in tokenization/profiles from Unihan (Debian: the unicode-data package).

python scripts/derive_han_tables.py /usr/share/unicode
"""

import bz2
import re
import sys
from collections import defaultdict
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

VARIANTS = {"kSemanticVariant", "kSimplifiedVariant", "kSpoofingVariant", "kTraditionalVariant", "kZVariant"}
HEADER = """\
# Each line lists {what}. Derived by scripts/derive_han_tables.py from the Unihan
# database, (c) Unicode, Inc., under the Unicode licence: https://www.unicode.org/license.txt
"""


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


def write(name: str, what: str, rows: list[str]) -> None:
    target = Path(__file__).parents[1] / "tokenization/profiles" / name
    target.write_text(HEADER.format(what=what) + "\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write("han-variants.txt", "forms of one character", variants(Path(sys.argv[1])))
    write("han-radicals.txt", "the characters of one Kangxi radical", radicals(Path(sys.argv[1])))
