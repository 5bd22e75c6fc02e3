"""One rank's DeepSpeed engine, and its checkpoints."""

import logging
import os
import shutil
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from xylograph.models.device import best_device


def join_ranks(rendezvous: str, rank: int, ranks: int) -> None:
    """The ranks meet through a file. DeepSpeed's own rendezvous would listen on every interface."""
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(ranks), LOCAL_SIZE=str(ranks))
    os.environ["DS_ACCELERATOR"] = best_device().type
    if best_device().type == "cuda":
        torch.cuda.set_device(rank)
    else:
        torch.set_num_threads(max(torch.get_num_threads() // ranks, 1))
    backend = "nccl" if best_device().type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, store=distributed.FileStore(rendezvous, ranks), rank=rank, world_size=ranks
    )


def start_engine(module: torch.nn.Module, optimizer: torch.optim.Optimizer, rows_per_rank: int) -> Any:
    import deepspeed

    logging.getLogger("DeepSpeed").setLevel(logging.ERROR)
    # Its shared-memory transport has to be compiled, and leaves files in /dev/shm.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    config = {
        "train_micro_batch_size_per_gpu": rows_per_rank,
        "gradient_clipping": 1.0,
        "steps_per_print": 2**62,
    }
    return deepspeed.initialize(model=module, optimizer=optimizer, config=config)[0]


def save_checkpoint(engine: Any, folder: Path, step: int, state: dict[str, Any]) -> None:
    """A checkpoint gets its name only once it is whole."""
    engine.save_checkpoint(str(folder), "unfinished", {"run": state}, save_latest=False)
    if distributed.get_rank() == 0:
        earlier = list(folder.glob("step-*"))
        (folder / "unfinished").rename(folder / f"step-{step:012d}")
        for checkpoint in earlier:
            shutil.rmtree(checkpoint)
    distributed.barrier()


def load_checkpoint(engine: Any, folder: Path) -> dict[str, Any] | None:
    latest = max(folder.glob("step-*"), default=None)
    return engine.load_checkpoint(str(folder), latest.name)[1]["run"] if latest else None
