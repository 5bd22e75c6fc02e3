"""How a neural labeller is trained."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from xylograph.comparison.candidates import Candidate
from xylograph.comparison.trials import Curve
from xylograph.models.device import best_device, training_precision
from xylograph.models.embedders import FRESH_RATE, Start, default_rate
from xylograph.models.labelling.labeller import Row, Scores
from xylograph.models.labelling.neural import Design, Neural
from xylograph.models.labelling.windows import Tokens, Windows
from xylograph.models.optim import adamw
from xylograph.models.padding import padded
from xylograph.models.presets import LABELLERS
from xylograph.models.training import Plan, Verdict, train
from xylograph.stages.label.material import Material

# Hidden tokens teach the model to go by context, as it must for lost and unknown characters.
MASK_SHARE = 0.05
TRANSITION_RATE = 2e-2
MIN_WINDOW, MAX_WINDOW = 64, 254
MIN_STEPS, MAX_EPOCHS = 200, 40
# More text needs fewer passes: no default reads more cells than this in all.
MAX_CELLS = 12_000_000


def usual_rate(start: Start) -> float:
    """Every token has a label, so steps can be larger than a classifier's."""
    return 2.5 * default_rate(start)


class Training:
    def __init__(
        self, candidate: Candidate, start: Start, rate: float, seed: int, material: Material
    ) -> None:
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)
        self.random = np.random.default_rng(seed)
        self.name, self.rate, self.material = f"{candidate.name}, seed {seed}", rate, material
        spec, config = start.spec, material.config
        windows = Windows(start.tokenizer, material.cutter, spec)
        self.rows = self._tokenized(windows, material.train)
        longest = int(np.quantile([len(tokens.ids) for tokens, _ in self.rows], 0.99))
        shared = sum(int((np.diff(tokens.token_of) == 0).sum()) for tokens, _ in self.rows)
        design = Design(
            *LABELLERS[candidate.model],
            window=min(max(longest, MIN_WINDOW), MAX_WINDOW, spec.window),
            below_token=bool(material.cutter.habits.inner)
            or shared > 0.01 * sum(len(tags) for _, tags in self.rows),
            fills_lost=config.lost == "neighbours" and not spec.config,
        )
        self.model = Neural(material.cutter, material.tags, start.tokenizer, start.embedder(), design)

    @staticmethod
    def _tokenized(windows: Windows, rows: Sequence[Row]) -> list[tuple[Tokens, np.ndarray]]:
        return [(windows.tokens(row.cells), row.tags) for row in rows]

    def _optimizer(self, share: float) -> torch.optim.Optimizer:
        network = self.model.network
        above = [
            value for name, value in network.named_parameters() if not name.startswith(("embedder.", "crf."))
        ]
        fresh = min(FRESH_RATE, 10 * self.rate) if network.embedder.spec.config else self.rate
        groups = [(network.embedder.parameters(), self.rate), (above, fresh)]
        groups += [(network.crf.parameters(), TRANSITION_RATE)] if network.crf else []
        return adamw((parameters, share * rate) for parameters, rate in groups)

    def _train(
        self,
        rows: list[tuple[Tokens, np.ndarray]],
        plan_for: Callable[[int, int], Plan],
        judge: Callable[[], Verdict],
        rate_share: float = 1,
    ) -> tuple[Curve, int]:
        """`plan_for` takes the windows in a step and the steps in an epoch."""
        model, spec = self.model, self.model.windows.spec
        windows = [
            (tokens[part], tags[part])
            for tokens, tags in rows
            for part in tokens.even_parts(model.design.window)
        ]
        lengths = np.array([len(tokens.ids) for tokens, _ in windows])
        # A small set gets smaller steps, so that an epoch has several.
        size = max(min(round(self.material.config.batch / lengths.mean()), len(windows) // 10), 1)

        def masked(tokens: Tokens) -> Tokens:
            return replace(
                tokens, ids=np.where(self.random.random(len(tokens.ids)) < MASK_SHARE, spec.mask, tokens.ids)
            )

        def loss_of(numbers: np.ndarray) -> torch.Tensor:
            batch = model.windows.batch([masked(windows[number][0]) for number in numbers], best_device())
            tags = padded([windows[number][1] for number in numbers])[0].to(best_device())
            # Over the cells of an average step, so that a cell counts the same in a long row as in a short.
            return model.network.loss(batch, tags) / (size * lengths.mean())

        plan = plan_for(size, math.ceil(len(windows) / size))
        return train(model.network, self._optimizer(rate_share), loss_of, judge, lengths, plan, self.random)

    def _score_dev(self) -> None:
        with training_precision(best_device()):
            self.dev_scores: Scores = self.material.dev_scores(self.model)

    def _judge(self) -> Verdict:
        self._score_dev()
        material, model, scores = self.material, self.model, self.dev_scores
        return Verdict(material.dev_loss(model, scores), material.dev_metrics(model, scores)["f1"])

    def fit(self) -> tuple["Training", Curve, int]:
        config, spec = self.material.config, self.model.windows.spec
        usual = 15 if not spec.config else 6 if spec.width < 512 else 4
        usual = min(usual, max(MAX_CELLS // sum(len(tags) for _, tags in self.rows), 2))

        def plan(size: int, steps: int) -> Plan:
            epochs = config.epochs or min(max(usual, math.ceil(MIN_STEPS / steps)), MAX_EPOCHS)
            # While the rate is high the score wanders, so a run is not given up in its first half.
            return Plan(
                self.name, epochs, size, max(config.patience, epochs // 2), config.minutes, per_token=True
            )

        curve, epoch = self._train(self.rows, plan, self._judge)
        if epoch < len(curve):
            self._score_dev()
        return self, curve, epoch

    def absorb(self, rows: Sequence[Row]) -> None:
        """Learn the borrowed dev set too: twice over, gently, among as much of the training set."""
        new = self._tokenized(self.model.windows, rows)
        old = [self.rows[number] for number in self.random.permutation(len(self.rows))[: 2 * len(new)]]
        name = f"{self.name}, with dev"
        self._train(
            2 * new + old,
            lambda size, _: Plan(name, 1, size, 1, per_token=True),
            lambda: Verdict(0, 0),
            rate_share=0.3,
        )
