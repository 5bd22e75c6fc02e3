"""Derive tokenization/profiles/han-variants.txt from Unihan (Debian: the unicode-data package).

python scripts/derive_han_variants.py /usr/share/unicode/Unihan_Variants.txt.bz2
"""

import bz2
import re
import sys
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

FIELDS = {"kSemanticVariant", "kSimplifiedVariant", "kSpoofingVariant", "kTraditionalVariant", "kZVariant"}
HEADER = """\
# Each line lists forms of one character. Derived by scripts/derive_han_variants.py from the Unihan
# database, (c) Unicode, Inc., under the Unicode licence: https://www.unicode.org/license.txt
"""


def main(unihan: str) -> None:
    groups = DisjointSet()
    with bz2.open(unihan, "rt", encoding="utf-8") as lines:
        for line in lines:
            if line.startswith("U+") and line.split("\t")[1] in FIELDS:
                forms = [chr(int(code, 16)) for code in re.findall(r"U\+([0-9A-F]+)", line)]
                for form in forms:
                    groups.add(form)
                    groups.merge(forms[0], form)
    rows = sorted("".join(sorted(group)) for group in groups.subsets() if len(group) > 1)
    target = Path(__file__).parents[1] / "tokenization/profiles/han-variants.txt"
    target.write_text(HEADER + "\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
