"""Pretraining in the test's own process, as it runs where DeepSpeed is not installed."""

import json
from unittest.mock import patch

from safetensors.torch import load_file

from xylograph.core.script import load_scripts
from xylograph.stages.pretrain.config import PretrainConfig
from xylograph.stages.pretrain.loop import train_rank
from xylograph.stages.pretrain.place import Place
from xylograph.stages.pretrain.start import prepare
from xylograph.stages.pretrain.trainer import Trainer

ALONE = Place(0, 1, 0, 1)


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def weights_of(folder):
    return load_file(folder / "model/model.safetensors")


def _config(folder, keys):
    folder.mkdir(exist_ok=True)
    config = PretrainConfig(**keys, out="")
    prepare(config, load_scripts(config.language), None, folder, folder)
    return config


def prepared(folder, **keys):
    return Trainer(_config(folder, keys), ALONE, folder / "model", folder)


def train_here(folder, **keys):
    config = _config(folder, keys)
    with patch("xylograph.stages.pretrain.trainer.has_deepspeed", return_value=False):
        train_rank(config, ALONE, folder, folder)
    return metrics_of(folder)
