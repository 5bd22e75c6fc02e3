"""Gets every rank to train: by starting them, or as one of those that a launcher started."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xylograph.core.errors import UserError
from xylograph.core.progress import log
from xylograph.core.worker import run_workers
from xylograph.stages.pretrain.config import PretrainConfig
from xylograph.stages.pretrain.place import Place, launched_place

# Takes the draft and the work folder, and returns when the encoder is in the draft.
Train = Callable[[Path, Path], None]
Lead = Callable[[Train], dict[str, Any]]


def _own_ranks(config: PretrainConfig, draft: Path, work: Path) -> None:
    job, ranks = {"config": config.model_dump(), "draft": str(draft), "work": str(work)}, config.ranks
    with TemporaryDirectory(prefix="xylograph-") as meeting:
        places = [Place(rank, ranks, rank, ranks, f"{meeting}/ranks") for rank in range(ranks)]
        run_workers("xylograph.stages.pretrain.loop", [json.dumps({**job, "place": each}) for each in places])


def _as_rank(config: PretrainConfig, place: Place, lead: Lead) -> dict[str, Any]:
    from xylograph.stages.pretrain.loop import train_rank
    from xylograph.stages.pretrain.ranks import Noticeboard, join, leave, plain_failures

    def train(draft: Path, work: Path) -> None:
        board.share(json.dumps([str(draft.resolve()), str(work.resolve())]))
        train_rank(config, place, draft, work)

    if config.ranks > 1:
        raise UserError("A launcher has started the ranks already. Leave out --ranks.")
    if place.rank == 0:
        log.info("waiting for all %d ranks of the launcher", place.ranks)
    with plain_failures():
        join(place)
        board, result = Noticeboard(), {}
        try:
            if place.rank == 0:
                result = lead(train)
            elif folders := board.share():
                train_rank(config, place, *map(Path, json.loads(folders)))
        finally:
            if not board.used:  # there is nothing to train, and the others must hear of it
                board.share()
    leave()
    return result


def launch(config: PretrainConfig, lead: Lead) -> dict[str, Any]:
    """`lead` runs once, in the first process, and its result is returned there."""
    if place := launched_place():
        return _as_rank(config, place, lead)
    return lead(lambda draft, work: _own_ranks(config, draft, work))
