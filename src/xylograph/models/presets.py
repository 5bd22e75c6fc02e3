"""Named models, as choices of parts."""

from typing import Literal, NamedTuple

Embedding = Literal["random", "fasttext", "word2vec", "radical", "bert"]
ModelName = Literal[
    "majority",
    "linear",
    "textcnn",
    "textrnn",
    "textrnn-att",
    "textrcnn",
    "dpcnn",
    "transformer",
    "bert",
    "bert-random",
    "blend",
]


class Preset(NamedTuple):
    encoder: str
    pooling: str


PRESETS = {
    "textcnn": Preset("cnn", "max"),
    "textrnn": Preset("bilstm", "ends"),
    "textrnn-att": Preset("bilstm", "attention"),
    "textrcnn": Preset("rcnn", "max"),
    "dpcnn": Preset("dpcnn", "max"),
    "transformer": Preset("transformer", "mean"),
    "bert": Preset("none", "mean"),
    "bert-random": Preset("none", "mean"),
}

LabellerName = Literal[
    "baseline",
    "hmm",
    "crf",
    "lstm",
    "bilstm-crf",
    "transformer",
    "transformer-crf",
    "bert",
    "bert-cnn",
    "bert-crf",
    "bert-bilstm-crf",
    "blend",
]


class LabellerPreset(NamedTuple):
    encoder: str
    crf: bool


LABELLERS = {
    "lstm": LabellerPreset("lstm", crf=False),
    "bilstm-crf": LabellerPreset("bilstm", crf=True),
    "transformer": LabellerPreset("transformer", crf=False),
    "transformer-crf": LabellerPreset("transformer", crf=True),
    "bert": LabellerPreset("none", crf=False),
    "bert-cnn": LabellerPreset("cnn", crf=False),
    "bert-crf": LabellerPreset("none", crf=True),
    "bert-bilstm-crf": LabellerPreset("bilstm", crf=True),
}
