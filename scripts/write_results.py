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
interval misses the luck of training. These test sets have been scored more than once, but choices were made
on dev.

The machine is an AMD EPYC (Zen 5) with bf16 and no GPU. Each of the five studies had one core, which other
work often shared. Their minutes are therefore an upper bound, and a run that is limited by time may score
higher on a free machine. The small Chinese encoder read 5.2M tokens in its 15 minutes.

The comparison with other tools is of release 0.1.0, on two cores of a Zen 3 without bf16. Its `crf` was an
averaged perceptron, and not a true CRF.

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
