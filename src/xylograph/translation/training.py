"""Aligns the training pairs, takes glosses from them, and trains our network or tunes a pretrained one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from xylograph.nn.optim import adamw
from xylograph.nn.training import DevScore, Plan, train
from xylograph.runtime.errors import UserError
from xylograph.runtime.folders import encoder_place
from xylograph.runtime.progress import log
from xylograph.text.script import Script
from xylograph.translation.alignment import align, glosses
from xylograph.translation.config import TranslateConfig
from xylograph.translation.drafter import LONGEST, Drafter, TransducerDrafter, own_tokens
from xylograph.translation.lexicon import Lexicon, target_tokens
from xylograph.translation.metrics import scores_of, spread
from xylograph.translation.parallel import Pair

HIDDEN_SIZE, LEARNING_RATE, BATCH, EVALUATED = 128, 5e-3, 32, 200
# T5's weights are far larger than other models', and need larger steps.
TUNING_RATE, T5_RATE, TUNING_BATCH = 5e-5, 1e-3, 16
Facts = dict[str, Any]
# A pair whose sides differ more in length than this, beyond what is usual, is taken to be misaligned.
LOPSIDED = 2.5


def _fit_to_learn(pairs: Sequence[Pair], script: Script) -> tuple[list[list[str]], list[list[str]]]:
    rows = [(script.units(pair.source), target_tokens(pair.target)) for pair in pairs]
    rows = [(units, tokens) for units, tokens in rows if 0 < len(units) <= LONGEST and tokens]
    if not rows:
        raise UserError(f"Every original is longer than {LONGEST} {script.profile.unit}s. Align by sentence.")
    ratios = np.log([(len(tokens) + 2) / (len(units) + 2) for units, tokens in rows])
    usual = np.abs(ratios - np.quantile(ratios, 0.5, method="lower")) <= np.log(LOPSIDED)
    rows = [row for row, kept in zip(rows, usual, strict=True) if kept]
    return [units for units, _ in rows], [tokens for _, tokens in rows]


def _dev_chrf(drafter: Drafter, splits: dict[str, list[Pair]], config: TranslateConfig) -> float:
    dev = spread(splits["dev"], EVALUATED)
    return scores_of(drafter([pair.source for pair in dev]), dev, config.target)["chrf"]


def _trained(
    drafter: Drafter,
    sides: Sequence[Sequence[np.ndarray]],
    splits: dict[str, list[Pair]],
    rate: float,
    batch: int,
    config: TranslateConfig,
) -> Facts:
    """`sides` are the arguments of its `batch` for all pairs. The second is the translations."""
    lengths = np.array(list(map(len, sides[1])))
    size = min(batch, max(len(lengths) // 20, 1))
    curve, epoch = train(
        drafter.network,
        adamw([(drafter.network.parameters(), config.rate or rate)]),
        lambda tensors: drafter.loss(*tensors),
        lambda: DevScore(0, _dev_chrf(drafter, splits, config)),
        lengths,
        Plan("seq2seq", config.epochs, size, config.epochs, config.minutes, per_token=True),
        np.random.default_rng(config.seed),
        lambda numbers: drafter.batch(*([side[number] for number in numbers] for side in sides)),
    )
    return {"learnt": len(lengths), "epoch": epoch, "curve": curve}


def _tuned(
    name: str, splits: dict[str, list[Pair]], script: Script, config: TranslateConfig
) -> tuple[Drafter, Facts]:
    """The model stays as it came, unless tuning makes it better on dev."""
    from xylograph.translation.pretrained import PretrainedDrafter

    def opened() -> PretrainedDrafter:
        return PretrainedDrafter(name, script, config.prompt or "", config.drafter_languages)

    drafter, pairs = opened(), splits["train"]
    untuned = _dev_chrf(drafter, splits, config)
    log.info("%s as it comes: dev chrF %.1f", config.drafter, 100 * untuned)
    facts: Facts = {"learnt": 0, "epoch": 0, "curve": []}
    if config.epochs:
        sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
        drafter.add_characters(sorted(drafter.unread(sources) | drafter.unwritten(targets)))
        rows = zip(map(drafter.source_ids, sources), map(drafter.target_ids, targets), strict=True)
        if not (fitting := [row for row in rows if max(map(len, row)) <= drafter.longest]):
            raise UserError(f"Every pair is longer than {drafter.longest} tokens. Align by sentence.")
        rate = T5_RATE if "t5" in drafter.network.config.model_type else TUNING_RATE
        facts = _trained(drafter, list(zip(*fitting, strict=True)), splits, rate, TUNING_BATCH, config)
        if max(point["dev_score"] for point in facts["curve"]) <= untuned:
            log.info("tuning made it no better on dev, so it is kept as it came")
            drafter, facts = opened(), {**facts, "epoch": 0}
    held_out = [pair.source for split in ("dev", "test") for pair in splits[split]]
    unread = drafter.unread(held_out)
    count = sum(sign in unread for text in held_out for sign in text)
    return drafter, {**facts, "untuned_dev_chrf": untuned, "unread_characters": count}


def learn(
    splits: dict[str, list[Pair]], script: Script, config: TranslateConfig
) -> tuple[Drafter, dict[str, Any], Facts]:
    """The drafter, the glosses, and facts of the training."""
    torch.manual_seed(config.seed)
    torch.set_flush_denormal(True)
    written, tokens = _fit_to_learn(splits["train"], script)
    units = [list(map(script.folded, row)) for row in written]
    # Before the alignment, which takes a while: the model may fail to load.
    tuned = config.drafter and _tuned(encoder_place(config.drafter, "--drafter"), splits, script, config)
    lexicon = Lexicon.of(units, tokens)
    sources, targets = list(map(lexicon.unit_ids, units)), list(map(lexicon.token_ids, tokens))
    log.info("aligning %d pairs", len(sources))
    links = align(sources, targets, own_tokens(lexicon, script), len(lexicon.tokens))
    found = glosses(written, tokens, links, script)
    if tuned:
        return tuned[0], found, tuned[1]
    drafter = TransducerDrafter(script, lexicon, config.hidden_size or HIDDEN_SIZE)
    return drafter, found, _trained(drafter, (sources, targets, links), splits, LEARNING_RATE, BATCH, config)
