"""What the stored artefacts in the current folder give, when they are used as a user would."""

from pathlib import Path
from unittest.mock import patch

import toy
from samples import documents, labelled
from transformers import AutoTokenizer

import xylograph

PRETRAINING = {
    "language": "bo",
    "corpus": "runs/corpus",
    "encoder": "start",
    "steps": 4,
    "batch": 4,
    "length": 32,
    "precision": "fp32",
}
TEXTS = [labelled("asked", 1)[0][1], toy.text_of(toy.sentences("bo", "asked", 1)[0]), "ཀ་𠀋 Hello □"]
CHINESE = ["子曰孔子問禮也善哉讀春秋"]


# `conv` rounds otherwise on a processor with bf16.
@patch("xylograph.labelling.models.conv_network.has_bf16", lambda kind: False)
def answers():
    names = ("topics", "tags", "segment", "break", "marks", "several", "published")
    runs = [run for name in names if (run := Path("runs", name)).exists()]
    later = {"runs/modern": "ཀ་□་ཀི"} if Path("runs/modern").exists() else {}
    models = [*runs, *(trial for run in runs for trial in sorted(run.glob("*/seed-0")))]
    return {
        "corpus": [vars(document) for document in documents("runs/corpus")],
        "tokenizer": AutoTokenizer.from_pretrained("runs/tokenizer")(TEXTS)["input_ids"],
        "encoder": xylograph.restore("runs/encoder", "ཀ་□་ཀི", top=3),
        **{run: xylograph.restore(run, text, top=3) for run, text in later.items()},
        "translator": xylograph.load_translator("runs/translator").translate(["孔子問禮也。"]),
        **{
            model.as_posix(): xylograph.load(model).predict(CHINESE if model.name == "marks" else TEXTS)
            for model in models
        },
    }
