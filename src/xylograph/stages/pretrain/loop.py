"""The worker that trains one rank."""

import json
import math
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import distributed

from xylograph.core.errors import UserError
from xylograph.core.progress import Ticker, clock, log
from xylograph.core.textfile import write_json
from xylograph.core.worker import serve
from xylograph.models import bert
from xylograph.models.optim import adamw, set_rate
from xylograph.models.vocabulary import id_of, load_tokenizer
from xylograph.stages.pretrain.config import PretrainConfig
from xylograph.stages.pretrain.engine import join_ranks, load_checkpoint, save_checkpoint, start_engine
from xylograph.stages.pretrain.objective import MARGIN, Masked, Masker, Objective
from xylograph.stages.pretrain.stream import Stream

# More masks teach more per row early on; the run ends at the share that is scored.
FIRST_MASK_SHARE, LAST_MASK_SHARE = 0.30, 0.15
DEV_TOKENS = 32_768
EVALUATIONS = 10


@dataclass
class State:
    step: int = 0
    seconds: float = 0
    evaluations: int = 0
    recent_losses: list[float] = field(default_factory=list)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: {"train": [], "dev": []})


class Run:
    def __init__(self, config: PretrainConfig, draft: Path, work: Path) -> None:
        self.config, self.draft, self.checkpoints = config, draft, work / "checkpoints"
        self.rank = distributed.get_rank()
        tokenizer = load_tokenizer(draft / "model")
        self.masker = Masker(tokenizer)
        self.stream = Stream(work, config.row_width, config.weights, config.seed)
        torch.manual_seed(config.seed)
        self.model = bert.new_bert(
            config.size, tokenizer.get_vocab_size(), config.row_length, id_of(tokenizer, "[PAD]")
        )
        counts = torch.from_numpy(self.stream.counts).float()
        bert.start_locally(self.model, counts)
        self.objective = Objective(self.model, counts, self.masker.sep, config.topic)
        self.optimizer = adamw([(self.objective.parameters(), config.peak_rate)])
        self.engine = start_engine(self.objective, self.optimizer, config.batch // config.ranks)
        self.state = State(**load_checkpoint(self.engine, self.checkpoints) or {})
        self.dev = self.masker(
            self.stream.dev_rows(DEV_TOKENS // config.row_length), LAST_MASK_SHARE, np.random.default_rng(0)
        )

    @property
    def tokens(self) -> int:
        """Tokens of text, without the two that frame each row."""
        return self.state.step * self.config.batch * self.stream.width

    @property
    def progress(self) -> float:
        return self.config.progress(self.state.step, self.state.seconds)

    def _train_step(self) -> float:
        config, step, progress = self.config, self.state.step, self.progress
        starts = self.stream.starts(step * config.batch, config.batch)
        share = FIRST_MASK_SHARE + (LAST_MASK_SHARE - FIRST_MASK_SHARE) * progress
        batch = self.masker(self.stream.rows(starts), share, np.random.default_rng([config.seed, step, 1]))
        mine = slice(self.rank, None, config.ranks)
        set_rate(self.optimizer, progress)
        surroundings = torch.from_numpy(self.stream.rows(starts[mine], MARGIN))
        loss, masked = self.engine(Masked(*(part[mine] for part in batch)), surroundings)
        self.engine.backward(loss)
        self.engine.step()
        return masked.item()

    @torch.no_grad()
    def _evaluate(self) -> None:
        state, rows = self.state, max(4096 // self.config.row_length, 1)
        batches = list(map(Masked._make, zip(*(part.split(rows) for part in self.dev), strict=True)))
        mine = batches[self.rank :: self.config.ranks]
        total = torch.zeros((), device=self.model.device)
        total += sum(self.objective(batch)[1] * len(batch.inputs) for batch in mine)
        distributed.all_reduce(total)
        loss = self._finite(total.item() / len(self.dev.inputs))
        state.curves["dev"].append((self.tokens, loss))
        state.curves["train"].append((self.tokens, float(np.mean(state.recent_losses))))
        state.recent_losses = []
        state.evaluations = int(self.progress * EVALUATIONS)
        self._say(f"held-out perplexity {math.exp(loss):.1f}")

    def _finite(self, loss: float) -> float:
        if not loss < 50:  # true of NaN too
            raise UserError(f"The loss diverged at step {self.state.step}. Lower --rate.")
        return loss

    def _say(self, news: str) -> None:
        if self.rank == 0:
            seconds, done = self.state.seconds, min(self.progress, 1)
            speed, left = self.tokens / seconds, clock(seconds * (1 - done) / done)
            log.info(
                "%3.0f%%  step %d  %.0f tokens/s  %s left  %s", 100 * done, self.state.step, speed, left, news
            )

    def train(self) -> None:
        state, telling, saving = self.state, Ticker(20), Ticker(self.config.checkpoint_seconds)
        if state.step:
            self._say("resumed from a checkpoint")
        while self.progress < 1:
            began = time.perf_counter()
            loss = self._finite(self._train_step())
            # The first rank's clock decides for all, or they would stop at different steps.
            news = torch.tensor([time.perf_counter() - began, saving.due()], device=self.model.device)
            distributed.broadcast(news, 0)
            state.step += 1
            state.seconds += news[0].item()
            state.recent_losses.append(loss)
            if int(self.progress * EVALUATIONS) > state.evaluations and (
                self.progress >= 1 or state.step >= 20
            ):
                self._evaluate()
            elif telling.due():
                self._say(f"loss {np.mean(state.recent_losses[-20:]):.3f}")
            if news[1]:
                save_checkpoint(self.engine, self.checkpoints, state.step, asdict(state))

    def save(self) -> None:
        state, loss = self.state, self.state.curves["dev"][-1][1]
        self.model.save_pretrained(self.draft / "model")
        metrics = {
            "dev": {"loss": loss, "perplexity": math.exp(loss)},
            "tokens_per_second": self.tokens / state.seconds,
            "steps": state.step,
            "tokens": self.tokens,
            "corpus_tokens": len(self.stream.train) + len(self.stream.dev),
            "seconds": state.seconds,
            "parameters": self.model.num_parameters(),
            "curves": state.curves,
        }
        write_json(self.draft / "metrics.json", metrics)


def train_rank(job: str) -> None:
    given = json.loads(job)
    config = PretrainConfig.model_validate(given["config"])
    if torch.cuda.is_available() and config.ranks > torch.cuda.device_count():
        raise UserError(
            f"--ranks {config.ranks}: this machine has {torch.cuda.device_count()} GPUs. Give no more."
        )
    bert.quiet_transformers()
    torch.set_flush_denormal(True)
    join_ranks(given["rendezvous"], given["rank"], config.ranks)
    run = Run(config, Path(given["draft"]), Path(given["work"]))
    run.train()
    if run.rank == 0:
        run.save()
    distributed.barrier()


if __name__ == "__main__":
    serve(train_rank)
