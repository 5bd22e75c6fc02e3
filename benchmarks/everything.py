"""Times each command on a small and a large input: from the command line, from Python, and over the web API.

    everything.py CORPUS [JOB...]       for example: runs/lzh/crawl "label crf" "predict crf"

The inputs are cut from the punctuated Chinese of that corpus. A job that is named brings along those before
it that it needs. Python and the server are timed once they have started, and the command line from nothing.
"""

import logging
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
import regex
from measure import XYLOGRAPH, measure

import xylograph
from xylograph.data.corpus import Corpus
from xylograph.text.conversion import converter

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import Site, page
from workbench import Server

# The large input has this many times the lines of the small one, which is as much as the workbench takes.
SMALL_LINES, LARGER = 200, 25
STUDY = """title = "Timing"
[run.topics]
stage = "classify"
language = "lzh"
train = "topics.tsv"
test = "topics.tsv"
model = ["majority", "linear"]
shared = "runs/linear"
[[claim]]
says = "Linear is better"
better = "topics/linear"
worse = "topics/majority"
"""


class Job(NamedTuple):
    command: str
    arguments: tuple = ()
    keys: dict | None = None
    out: str = ""
    python: Callable | None = None
    """Where it is not the function of that name."""
    web: Callable | None = None
    again: bool = False
    """Whether `out` is finished already."""
    needs: str = ""
    """An earlier job's result that the arguments do not name."""

    @property
    def all_keys(self):
        return (self.keys or {}) | ({"out": self.out} if self.out else {})

    def call(self):
        (self.python or getattr(xylograph, self.command))(*self.arguments, **self.all_keys)

    def paths(self):
        return [*self.arguments, *(self.keys or {}).values(), *[self.out] * self.again, self.needs]


def text_of(name):
    return Path(name).read_text(encoding="utf-8")


def reading(run, file):
    return lambda client: client.read(text_of(file), run)


def jobs(site):
    language, corpus = {"language": "lzh"}, {"language": "lzh", "corpus": "runs/corpus"}
    topics, marks = (
        {**language, "train": "topics.tsv"},
        {**language, "task": "punctuate", "train": "text.txt"},
    )
    linear = {**topics, "test": "topics.tsv", "model": ["majority", "linear"]}
    site_rule = {"url": site.url, "articles": "/(?P<section>part-.)/", "body": "article p", "delay": 0}
    pairs = {**language, "target": "zh", "parallel": "pairs.tsv", "epochs": 1}
    return {
        "profile": Job("profile", ("text.txt",), out="profile.toml"),
        "check": Job("check", ("topics.tsv",), language),
        "init": Job("init", ("workspace",), {**language, "texts": "books"}),
        "crawl": Job("crawl", (), {**language, **site_rule}, "runs/site"),
        "corpus": Job("corpus", ("books",), language, "runs/corpus"),
        "sections": Job("sections", ("runs/site",), out="sections.jsonl"),
        "search": Job(
            "search",
            ("runs/corpus", "天下"),
            web=lambda client: client.get("search", run="runs/corpus", query="天下").raise_for_status(),
        ),
        "tokenize": Job("tokenize", (), corpus, "runs/tokenizer"),
        "pretrain": Job("pretrain", (), {**corpus, "size": "tiny", "epochs": 0.1}, "runs/encoder"),
        "restore": Job(
            "restore", ("runs/encoder", Path("gaps.txt")), web=reading("runs/encoder", "gaps.txt")
        ),
        "embed": Job("embed", ("runs/encoder", "text.txt"), out="vectors.npy"),
        "classify linear": Job("classify", (), linear, "runs/linear"),
        "classify, up to date": Job("classify", (), linear, "runs/linear", again=True),
        "classify textcnn": Job(
            "classify", (), {**topics, "model": "textcnn", "epochs": 1, "folds": 1}, "runs/cnn"
        ),
        "predict linear": Job("predict", ("runs/linear", "text.txt"), web=reading("runs/linear", "text.txt")),
        "predict textcnn": Job("predict", ("runs/cnn", "text.txt"), web=reading("runs/cnn", "text.txt")),
        "evaluate": Job("evaluate", ("runs/linear", "topics.tsv")),
        "label crf": Job("label", (), {**marks, "model": "crf"}, "runs/crf"),
        "label conv": Job("label", (), {**marks, "model": "conv", "epochs": 1}, "runs/conv"),
        "predict crf": Job("predict", ("runs/crf", "bare.txt"), web=reading("runs/crf", "bare.txt")),
        "predict conv": Job("predict", ("runs/conv", "bare.txt"), web=reading("runs/conv", "bare.txt")),
        "translate, training": Job("translate", (), pairs, "runs/translator"),
        "translate": Job(
            "translate",
            ("runs/translator", "few.txt"),
            python=lambda run, file: xylograph.load_translator(run).translate(text_of(file).splitlines()),
            web=lambda client: client.post(
                "translate", run="runs/translator", text=text_of("few.txt")
            ).raise_for_status(),
        ),
        "reproduce": Job("reproduce", ("study.toml",), out="runs/study", needs="runs/linear"),
        "publish": Job("publish", ("runs/linear",), out="published"),
    }


def write_inputs(lines):
    """Returns the pages of a site. A line's class is its first letter's."""
    simplified, documents = (
        converter("t2s"),
        ["\n".join(lines[at : at + 5]) for at in range(0, len(lines), 5)],
    )
    files = {
        "text.txt": lines,
        "few.txt": lines[: len(lines) // 100],
        "bare.txt": [regex.sub(r"\p{P}", "", line) for line in lines],
        "gaps.txt": [f"{line[:9]}□{line[10:]}" for line in lines[: len(lines) // 10]],
        "topics.tsv": ["label\ttext", *(f"class-{ord(line[0]) % 8}\t{line}" for line in lines)],
        "pairs.tsv": [
            "source\ttarget",
            *(f"{line}\t{simplified(line)}" for line in lines[: len(lines) // 4]),
        ],
        "study.toml": [STUDY],
        **{f"books/{number}.txt": [text] for number, text in enumerate(documents)},
    }
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("\n".join(content) + "\n", encoding="utf-8")
    pages = {f"/part-{n % 4}/{n}": page(title=text[:8], text=text) for n, text in enumerate(documents)}
    return {**pages, "/": page(*pages)}


def seconds_of(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return f"{time.perf_counter() - began:.2f}"


def from_nothing(job):
    shutil.rmtree(os.environ["XYLOGRAPH_CACHE"], ignore_errors=True)
    for made in map(Path, [] if job.again else [job.out or "workspace"]):
        shutil.rmtree(made) if made.is_dir() else made.unlink(missing_ok=True)


def timed(job, client):
    from_nothing(job)
    python, keys = seconds_of(job.call), job.all_keys
    from_nothing(job)
    flags = (
        part
        for key, value in keys.items()
        for part in (f"--{key}", *(value if type(value) is list else [value]))
    )
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    seconds, gigabytes = measure(XYLOGRAPH, job.command, *job.arguments, *flags, **quiet)
    return f"{seconds:.1f}", f"{gigabytes:.2f}", python, seconds_of(job.web, client) if job.web else ""


def wanted(table, names):
    needed = set(names or table)
    for name, job in reversed(table.items()):
        later = [path for other in needed for path in table[other].paths()]
        if job.out and not job.again and job.out in later:
            needed.add(name)
    return {name: job for name, job in table.items() if name in needed}


def main(corpus, *names):
    logging.disable()
    lines = [line for text in Corpus([corpus]).texts() for line in text.split("\n") if "。" in line]
    lines = [
        line[:45] for line in lines if len(line) > 20 and regex.fullmatch(r"[\p{Han}，。：；？！、]+", line)
    ]
    random.Random(0).shuffle(lines := list(dict.fromkeys(lines)))
    rows, warmed = {}, False
    # The first round only brings Python's imports in.
    for count in (SMALL_LINES, SMALL_LINES, SMALL_LINES * LARGER):
        with TemporaryDirectory() as folder, chdir(folder):
            os.environ["XYLOGRAPH_CACHE"] = f"{folder}/cache"
            site, began = Site(write_inputs(lines[:count])), time.perf_counter()
            server = Server(Path(folder))
            client, starting = server.client(), time.perf_counter() - began
            try:
                for name, job in wanted(jobs(site), names).items():
                    if warmed:
                        rows.setdefault(name, []).append(timed(job, client))
                    else:
                        job.call()
                if warmed:
                    memory = psutil.Process(server.process.pid).memory_info().rss / 1e9
                    rows.setdefault("serve", []).append((f"{starting:.1f}", f"{memory:.2f}", "", ""))
                    print(f"{count:,} lines have {sum(map(len, lines[:count])):,} characters.")
            finally:
                server.kill()
                site.close()
        warmed = True
    print("\n| Small / large | Command line, s | Its memory, GB | Python, s | Web API, s |")
    print("|---|---|---|---|---|")
    for name, sizes in rows.items():
        print(f"| {name} |", *(" / ".join(filter(None, pair)) + " |" for pair in zip(*sizes, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
