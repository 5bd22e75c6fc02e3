"""The process of a retraining, so that the server stays quick and outlives it."""

import json
import logging
from pathlib import Path

import xylograph
from xylograph.core.progress import log
from xylograph.core.textfile import write_json
from xylograph.core.worker import keep_freed_memory, serve


def _work(job: str) -> None:
    order = json.loads(job)
    keep_freed_memory()
    log.addHandler(logging.FileHandler(Path(order["folder"], "log.txt"), encoding="utf-8"))
    config = {key: value for key, value in order["config"].items() if key not in ("seeds", "test_share")}
    config["corrections"] = [*config.get("corrections", []), order["learnt"]]
    (xylograph.label if "task" in config else xylograph.classify)(**config, out=order["out"])
    score, marks = (
        "f1" if "task" in config else "macro_f1",
        {key: config[key] for key in ("marks",) if key in config},
    )
    before, after = (
        xylograph.evaluate(order[model], order["held_out"], **marks)[score] for model in ("run", "out")
    )
    write_json(Path(order["folder"], "scores.json"), {"score": score, "before": before, "after": after})


if __name__ == "__main__":
    serve(_work)
