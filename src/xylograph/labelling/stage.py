"""The `label` stage: how each labeller is trained, tuned and scored."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from xylograph.data.examples import Example
from xylograph.experiment.candidates import Candidate, networks
from xylograph.experiment.predictions import Record
from xylograph.experiment.run import run_task
from xylograph.experiment.splits import Splits
from xylograph.experiment.task import DevScores, Fit, Task
from xylograph.labelling.clauses import Marks, punctuated
from xylograph.labelling.config import LABELLERS, LabelConfig
from xylograph.labelling.dataset import LabellingDataset
from xylograph.labelling.labeller import Labeller, TaggedSequence
from xylograph.labelling.lemmas import Lemmas
from xylograph.labelling.metrics import scorer_of, span_record, spans_in
from xylograph.labelling.models.blend import LabellerBlend
from xylograph.labelling.models.counting import Baseline, Hmm
from xylograph.labelling.models.crf import Crf, Hinted
from xylograph.labelling.pairs import plain_sign
from xylograph.labelling.report import report_facts
from xylograph.labelling.splits import read_splits
from xylograph.labelling.tasks import CLAUSE_TASKS, WORD_TASKS, marks_of
from xylograph.labelling.teacher import teacher_digest
from xylograph.nn.embeddings import EmbeddingSources
from xylograph.report.bootstrap import Tally
from xylograph.runtime.progress import log
from xylograph.text.script import Script

if TYPE_CHECKING:
    from xylograph.labelling.conv_run import ConvRun
    from xylograph.labelling.models.paired import PairedMarker


class Labelling(Task):
    KIND, MODEL, BLEND = "labelling run", Labeller, LabellerBlend
    SCORES, SCORE_NAME = ("f1", "precision", "recall", "boundary_f1", "character_f1", "paired_f1"), "F1"
    UNSEEDED, STRONG_BASELINE = ("baseline", "hmm", "crf"), "crf"
    config: LabelConfig
    read_splits = staticmethod(read_splits)

    def __init__(self, config: LabelConfig, splits: Splits, sources: EmbeddingSources) -> None:
        super().__init__(config, splits, sources)
        self.dataset = LabellingDataset(config, splits, self.script)

    @staticmethod
    def inputs(config: LabelConfig) -> dict[str, str]:
        return {"teacher": teacher_digest(config.teacher)} if config.teacher else {}

    @staticmethod
    def candidates(config: LabelConfig, script: Script) -> list[Candidate]:
        asked: list[str] = list(config.model)
        # conv reads no embedding, so one that was asked for goes to a BiLSTM.
        short_list = ["bilstm-crf"] if config.embedding or config.vectors else []
        if config.encoder and not config.embedding:
            # Transitions hold a word's tags together. Between marks there is little for them to learn.
            short_list.append("bert" if config.task in CLAUSE_TASKS else "bert-crf")
        named = [model for model in asked if model in LABELLERS]
        blends = not asked or "blend" in asked
        usual = "fasttext" if config.vectors else "word2vec" if config.corpus else "random"
        vectors: list[str] = [
            name for name in dict.fromkeys(config.embedding) if name not in ("random", "bert")
        ]
        counting = [
            Candidate(model, True, embedding)
            for model in ("hmm", "crf")
            if model in asked
            for embedding in vectors or [""] * (model == "hmm")
        ]
        return [
            Candidate("baseline", eligible="baseline" in asked),
            Candidate("crf", eligible=not asked or ("crf" in asked and not vectors)),
            *counting,
            *([Candidate("conv", asked != ["blend"])] if "conv" in asked or (blends and not named) else []),
            *networks(named or (short_list if blends else []), usual, config, bool(named) or not asked),
            *([Candidate("blend")] if blends else []),
        ]

    def _counting(self, candidate: Candidate) -> Fit:
        dataset, clusters = self.dataset, self.sources.clusters(candidate.embedding)
        hinted = dataset.with_hints if candidate.model == "crf" else None
        tags, train, borrowed = hinted or (dataset.tags, dataset.train, dataset.borrowed)

        def fitted(sequences: list[TaggedSequence]) -> Labeller:
            log.info("training %s on %d examples", candidate.name, len(sequences))
            parts = dataset.pre_tokenizer, tags
            kind = Crf if candidate.model == "crf" else Hmm
            model = Baseline(*parts) if candidate.model == "baseline" else kind(*parts, clusters)
            model.fit(sequences)
            return Hinted(dataset.tags, model) if hinted else model

        def with_dev() -> Labeller:
            whole = fitted(train + borrowed)
            whole.tuning, whole.paired, whole.lemmas = model.tuning, model.paired, model.lemmas
            return whole

        model = fitted(train)
        return Fit(model, dataset.dev_scores(model), {}, with_dev)

    @cached_property
    def _conv_run(self) -> "ConvRun":
        from xylograph.labelling.conv_run import ConvRun

        return ConvRun(self.dataset, self.sources.corpus, self.script)

    def _conv(self, seed: int, learning_rate: float | None) -> Fit:
        from xylograph.labelling.conv_training import LEARNING_RATE

        rates, run = [learning_rate] if learning_rate else self.config.rates(LEARNING_RATE), self._conv_run
        training, facts = self.at_best_learning_rate("conv", rates, lambda rate: run.fit(rate, seed))
        return Fit(training.model, training.dev_scores, facts, lambda: training.absorb_dev(run.borrowed))

    @cached_property
    def _paired(self) -> "PairedMarker | None":
        """One serves every punctuator of the run."""
        config, splits = self.config, self.splits
        if config.task != "punctuate":
            return None
        marks = Marks(config.task, marks_of(config.task, self.script.profile, config.marks), self.script)
        paragraphs = [*map(punctuated, splits.examples["train"]), *splits.more_text]
        lacks = {each.lacks for each in paragraphs}
        # A kind that no book has would get scores that nothing has trained.
        signs = [sign for sign in marks.pairs.signs if any(plain_sign(sign) not in each for each in lacks)]
        if not signs:
            return None
        marks = Marks(config.task, marks.plain + "".join(signs), self.script)
        paragraphs = [each for each in paragraphs if not {*map(plain_sign, signs)} <= {*each.lacks}]
        from xylograph.labelling.paired_training import train_paired

        return train_paired(marks, paragraphs, self.dataset.tags.labels, config.minutes)

    @cached_property
    def _lemmas(self) -> Lemmas | None:
        return Lemmas.learn(self.splits.learnt, self.script) if self.config.task in WORD_TASKS else None

    def fit(self, candidate: Candidate, seed: int, learning_rate: float | None) -> Fit:
        if candidate.model == "conv":
            return self._conv(seed, learning_rate)
        if candidate.model not in LABELLERS and not candidate.custom:
            return self._counting(candidate)
        from xylograph.labelling.training import LabellerTraining, usual_learning_rate

        source = self.sources(candidate.embedding, candidate.encoder)
        training, facts = self.at_best_learning_rate(
            candidate.name,
            [learning_rate] if learning_rate else self.config.rates(usual_learning_rate(source)),
            lambda rate: LabellerTraining(candidate, source, rate, seed, self.dataset).fit(),
        )
        return Fit(training.model, training.dev_scores, facts, training.absorb_dev)

    def likeliest_weights(self, members: Sequence[Labeller], scores: Sequence[DevScores]) -> list[float]:
        return self.dataset.likeliest_weights(members[0], scores)

    def tune(self, fit: Fit) -> dict[str, Any]:
        learns, fit.model.paired = not isinstance(fit.model, Baseline), None
        dev = self.dataset.tune(fit.model, fit.scores, biased=learns)
        fit.model.lemmas = self._lemmas
        if learns and self._paired:
            fit.model.paired = self._paired
            dev |= self.dataset.dev_metrics(fit.model, fit.scores)
        fit.facts["chosen"] = {**fit.facts.get("chosen", {}), **asdict(fit.model.tuning)}
        return dev

    def dev_records(self, fit: Fit) -> list[Record]:
        spans = self.dataset.dev_spans(fit.model, fit.scores, probabilities=True)
        return [
            span_record(*pair, self.config.task)
            for pair in zip(self.dataset.dev_examples, spans, strict=True)
        ]

    def records(self, model: Labeller, examples: Sequence[Example]) -> list[Record]:
        spans = model.predict([example.text for example in examples])
        return [span_record(*pair, self.config.task) for pair in zip(examples, spans, strict=True)]

    def metrics(self, records: Sequence[Record]) -> dict[str, Any]:
        return scorer_of(records, self.script).scores(list(map(spans_in, records)))

    @staticmethod
    def tally(records: Sequence[Record], script: Script, score: str = "f1") -> Tally:
        return scorer_of(records, script).tally(list(map(spans_in, records)), score)

    def facts(self) -> dict[str, Any]:
        sizes = {
            split: {"examples": len(examples), "characters": sum(len(example.text) for example in examples)}
            for split, examples in self.splits.examples.items()
        }
        return {"task": self.config.task, "sizes": sizes}

    def report(self, records: Sequence[Record], metrics: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        examples = self.splits.examples.get("test") or self.dataset.dev_examples
        per_class = metrics[self.splits.scored]["per_class"]
        return "label.html", report_facts(examples, records, per_class, self.script)


def run(config: LabelConfig) -> dict[str, Any]:
    return run_task(Labelling, config)
