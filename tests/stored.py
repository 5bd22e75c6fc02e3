"""What the stored artefacts in the current folder give, when they are used as a user would."""

from pathlib import Path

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


def answers():
    runs = [Path("runs", name) for name in ("topics", "tags", "segment", "break")]
    models = [*runs, *(trial for run in runs for trial in sorted(run.glob("*/seed-0")))]
    return {
        "corpus": [vars(document) for document in documents("runs/corpus")],
        "tokenizer": AutoTokenizer.from_pretrained("runs/tokenizer")(TEXTS)["input_ids"],
        "encoder": xylograph.restore("runs/encoder", "ཀ་□་ཀི", top=3),
        "translator": xylograph.load_translator("runs/translator").translate(["孔子問禮也。"]),
        **{model.as_posix(): xylograph.load(model).predict(TEXTS) for model in models},
    }
