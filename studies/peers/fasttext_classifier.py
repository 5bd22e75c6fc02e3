"""fastText's classifier, with its own search on dev for a minute."""

import json
import sys
from pathlib import Path
from urllib.parse import quote, unquote

import fasttext

action, folder = sys.argv[1], Path(sys.argv[2])
if action == "train":
    for split in ("train", "dev"):
        rows = map(json.loads, (folder / f"{split}.jsonl").read_text("utf-8").splitlines())
        lines = (f"__label__{quote(row['label'])} {' '.join(row['text'].split())}\n" for row in rows)
        (folder / f"{split}.txt").write_text("".join(lines), "utf-8")
    model = fasttext.train_supervised(
        str(folder / "train.txt"),
        autotuneValidationFile=str(folder / "dev.txt"),
        autotuneDuration=60,
        thread=2,
        verbose=0,
    )
    model.save_model(str(folder / "model.bin"))
else:
    labels, _ = fasttext.load_model(str(folder / "model.bin")).predict([line.strip() for line in sys.stdin])
    for [label] in labels:
        print(json.dumps({"label": unquote(label.removeprefix("__label__"))}))
