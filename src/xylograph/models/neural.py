"""A neural classifier: its network, its tokenizer, and how it is saved."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer

from xylograph.core.script import Script
from xylograph.models.classifier import Classifier
from xylograph.models.device import best_device
from xylograph.models.embedders import Embedder, EmbedderSpec
from xylograph.models.network import Network
from xylograph.models.presets import Preset
from xylograph.models.saving import WEIGHTS
from xylograph.models.vocabulary import TextEncoder, load_tokenizer


class Neural(Classifier):
    kind = "neural"

    def __init__(
        self, script: Script, classes: list[str], tokenizer: Tokenizer, embedder: Embedder, preset: Preset
    ) -> None:
        super().__init__(script, classes)
        self.encode = TextEncoder(tokenizer, script)
        self.network = Network(embedder, preset, len(classes)).to(best_device())

    @torch.no_grad()
    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """Always in fp32: in bf16, a text's neighbours in the batch could tip its label."""
        return self.network.eval()([self.encode(text) for text in texts]).cpu().numpy()

    def _write(self, folder: Path) -> dict[str, Any]:
        save_model(self.network, str(folder / WEIGHTS))
        self.encode.tokenizer.save(str(folder / "tokenizer.json"))
        return {"preset": self.network.preset._asdict(), "embedder": asdict(self.network.embedder.spec)}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], script: Script, classes: list[str]) -> Self:
        embedder = Embedder(EmbedderSpec(**own["embedder"]))
        model = cls(script, classes, load_tokenizer(folder), embedder, Preset(**own["preset"]))
        load_model(model.network, folder / WEIGHTS)
        return model
