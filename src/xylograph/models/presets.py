"""Named models, as choices of parts."""

from typing import Literal, NamedTuple

Embedding = Literal["random", "fasttext", "bert"]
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
