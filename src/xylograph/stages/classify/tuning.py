"""How a neural classifier is trained."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from xylograph.comparison.candidates import Candidate
from xylograph.comparison.trials import Curve
from xylograph.core.script import Script
from xylograph.models.calibration import best_scale, macro_f1
from xylograph.models.embedders import FRESH_RATE, Start
from xylograph.models.neural import Neural
from xylograph.models.optim import adamw
from xylograph.models.presets import PRESETS
from xylograph.models.training import Plan, Verdict, train
from xylograph.stages.classify.config import ClassifyConfig
from xylograph.stages.classify.splits import Round, Splits

MASK_SHARE = 0.15
SMOOTHING = 0.1
ENCODER_EPOCHS, TABLE_EPOCHS, MAX_EPOCHS, MIN_STEPS = 3, 6, 40, 200


def train_neural(
    candidate: Candidate,
    start: Start,
    rate: float,
    seed: int,
    splits: Splits,
    part: Round,
    script: Script,
    config: ClassifyConfig,
) -> tuple[Neural, Curve, int]:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    if candidate.model == "bert-random":
        start = replace(start, weights=None)
    model = Neural(script, splits.classes, start.tokenizer, start.embedder(), PRESETS[candidate.model])
    network = model.network
    ids = [model.encode(text) for text in part.texts]
    labels, dev_labels = torch.from_numpy(part.labels), splits.numbers("dev")[part.judged]

    def loss_of(numbers: np.ndarray) -> torch.Tensor:
        texts = (ids[number] for number in numbers)
        logits = network(
            [np.where(random.random(len(text)) < MASK_SHARE, start.spec.mask, text) for text in texts]
        )
        return functional.cross_entropy(
            logits.float(), labels[numbers].to(logits.device), label_smoothing=SMOOTHING
        )

    def judge() -> Verdict:
        if not len(dev_labels):
            return Verdict(0, 0)
        scores = model.scores(splits.judged_texts(part))
        return Verdict(best_scale(scores, dev_labels)[1], macro_f1(dev_labels, scores.argmax(1)))

    above = [parameter for name, parameter in network.named_parameters() if not name.startswith("embedder.")]
    optimizer = adamw(
        [
            (network.embedder.parameters(), rate),
            (above, min(FRESH_RATE, 5 * rate) if start.spec.config else rate),
        ]
    )
    # A small set needs more epochs to get enough steps, and more of them before it is judged to have stalled.
    usual = ENCODER_EPOCHS if start.spec.config else TABLE_EPOCHS
    stretch = max(MIN_STEPS / (usual * math.ceil(len(ids) / config.batch)), 1)
    epochs = config.epochs or min(round(usual * stretch), MAX_EPOCHS)
    plan = Plan(
        f"{candidate.name}, seed {seed}",
        epochs,
        config.batch,
        round(config.patience * min(stretch, 4)),
        config.minutes,
        keeps_last=bool(splits.folds),
    )
    return model, *train(
        network, optimizer, loss_of, judge, np.array([len(text) for text in ids]), plan, random
    )
