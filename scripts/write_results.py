"""Puts a study's results.md in docs/results.md, and keeps the sections of the other studies."""

import re
import sys
import tomllib
from pathlib import Path

PAGE = Path("docs/results.md")
HEAD = """# Results

`make reproduce STUDY=...` writes each section from its runs' predictions; [Studies](studies.md) says how.
Scores are on test, in percent, ± half the 95% bootstrap interval over the test items, with the standard
deviation where there are several seeds. *Italics* are published figures. A claim has held only if the
paired interval of its lead leaves out zero, and the lead is above the seeds' deviation. With one seed, the
interval misses the luck of training. The runs are of release 0.1.0, whose `crf` was an averaged perceptron
and not a true CRF. Their times are from two cores of an AMD EPYC (Zen 3), with no GPU and no
bf16. Other work sometimes shared them, so a study's minutes are an upper bound.

"""

sections = {part.partition("\n")[0]: part for part in re.split(r"(?m)^(?=## )", PAGE.read_text("utf-8"))}
for name in sys.argv[1:]:
    results = Path("runs/studies", name, "results.md").read_text("utf-8")
    sections[results.partition("\n")[0]] = f"{results}Command: `make reproduce STUDY={name}`."
titles = {
    f"## {tomllib.loads(path.read_text('utf-8'))['title']}": path.stem
    for path in Path("studies").glob("*.toml")
}
parts = (
    sections.get(
        title, f"{title}\n\nNot measured: `make reproduce STUDY={name}` has not been run to its end."
    )
    for title, name in sorted(titles.items())
)
PAGE.write_text(HEAD + "\n\n".join(map(str.strip, parts)) + "\n", "utf-8")
