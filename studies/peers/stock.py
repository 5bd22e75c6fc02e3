"""The stock Transformers recipe: `Trainer`, an auto class and `pipeline`, for labels or for spans.

It has the example scripts' three epochs and batch of 32. Their rate is for base size, so it gets one that
suits a small encoder, and the best epoch on dev.
"""

import json
import sys
from pathlib import Path

import transformers as hf

RATE = 5e-4
action, folder = sys.argv[1], Path(sys.argv[2])


def tags_of(row, offsets):
    tags = ["O"] * len(row["text"])
    for start, end, label in row["spans"]:
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return [tags[start] if end > start else None for start, end in offsets]


def train(encoder):
    tokenizer = hf.AutoTokenizer.from_pretrained(encoder)
    splits = [
        list(map(json.loads, (folder / f"{split}.jsonl").read_text("utf-8").splitlines()))
        for split in ("train", "dev")
    ]
    rows, tagging = splits[0] + splits[1], "spans" in splits[0][0]
    for row in rows:
        row["inputs"] = tokenizer(row["text"], truncation=True, return_offsets_mapping=True)
        offsets = row["inputs"].pop("offset_mapping")
        row["gold"] = tags_of(row, offsets) if tagging else [row["label"]]
    names = sorted({name for row in rows for name in row["gold"] if name})
    ids = {name: number for number, name in enumerate(names)}

    def encoded(row):
        gold = [ids.get(name, -100) for name in row["gold"]]
        return {**row["inputs"], "labels": gold if tagging else gold[0]}

    hf.set_seed(0)
    kind = hf.AutoModelForTokenClassification if tagging else hf.AutoModelForSequenceClassification
    trainer = hf.Trainer(
        kind.from_pretrained(encoder, id2label=dict(enumerate(names)), label2id=ids),
        hf.TrainingArguments(
            str(folder / "checkpoints"),
            learning_rate=RATE,
            per_device_train_batch_size=32,
            eval_strategy="epoch",
            save_strategy="epoch",
            load_best_model_at_end=True,
            disable_tqdm=True,
        ),
        hf.DataCollatorForTokenClassification(tokenizer) if tagging else None,
        *([encoded(row) for row in split] for split in splits),
        processing_class=tokenizer,
    )
    trainer.train()
    trainer.save_model(str(folder / "model"))


def predict():
    texts, model = [line.rstrip("\n") for line in sys.stdin], str(folder / "model")
    if "Sequence" in hf.AutoConfig.from_pretrained(model).architectures[0]:
        return hf.pipeline("text-classification", model)(texts, truncation=True)
    found = hf.pipeline("token-classification", model, aggregation_strategy="simple", stride=16)(texts)
    return [
        {"spans": [{"start": at["start"], "end": at["end"], "label": at["entity_group"]} for at in spans]}
        for spans in found
    ]


if action == "train":
    train(sys.argv[3])
else:
    print(*map(json.dumps, predict()), sep="\n")
