"""What a run gathers once for `conv`, whatever the seed and the learning rate."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from xylograph.data.corpus import Corpus
from xylograph.data.examples import Example
from xylograph.experiment.task import Curve
from xylograph.labelling.clauses import Marks
from xylograph.labelling.conv_data import ConvData, UnitStream, by_commonness, counted, marked_streams
from xylograph.labelling.conv_training import ConvTraining
from xylograph.labelling.dataset import LabellingDataset
from xylograph.labelling.labeller import TaggedSequence
from xylograph.labelling.models.codes import Coder
from xylograph.labelling.tasks import marks_of
from xylograph.labelling.teacher import CHARACTERS, taught_examples
from xylograph.labelling.unlabelled import unseen_paragraphs
from xylograph.runtime.errors import UserError
from xylograph.runtime.progress import log
from xylograph.text.counts import FOLDS, GapCounts
from xylograph.text.script import Script


class ConvRun:
    def __init__(self, dataset: LabellingDataset, corpus: Corpus | None, script: Script) -> None:
        self.dataset, self.config, self.corpus, self.script = dataset, dataset.config, corpus, script
        # A segmenter learns its words' tags too, unless a teacher gives words without them.
        hinted = None if self.config.teacher else dataset.with_hints
        self.tags, self.gold, self.borrowed = hinted or (dataset.tags, dataset.train, dataset.borrowed)
        task = self.config.task
        self._marks = (
            Marks(task, marks_of(task, script.profile, self.config.marks), script)
            if self.tags.clauses
            else None
        )

    @cached_property
    def _unlabelled(self) -> list[str]:
        return unseen_paragraphs(self.corpus, self.dataset.splits, self.script) if self.corpus else []

    def _taught(self) -> list[TaggedSequence]:
        config = self.config
        if not config.teacher:
            return []
        size = config.teacher_characters or CHARACTERS
        examples = taught_examples(
            config.teacher, self.tags, self._marks, self._unlabelled, size, config.minutes
        )
        if not (taught := self.dataset.training_sequences(examples, self.tags)):
            raise UserError(
                f"--corpus {' '.join(config.corpus)} has nothing for the teacher to label, beyond "
                "the text of the training, dev and test sets. Give another corpus."
            )
        return taught

    @cached_property
    def data(self) -> ConvData:
        config, tags = self.config, self.tags
        data = ConvData(
            Coder(self.script), tags, self.gold, taught=self._taught(), megabytes=config.counts_megabytes
        )
        if not (marks := self._marks):
            return replace(data, corpus_counts=self._corpus_counts())
        unlearnt = (Example(text, "") for text in ([] if config.teacher else self._unlabelled))
        return replace(
            data,
            more=list(marked_streams(self.dataset.splits.more_text, marks, tags.labels)),
            only_counted=list(marked_streams(unlearnt, marks, tags.labels)),
        )

    def _corpus_counts(self) -> GapCounts | None:
        """For words and entities: where the corpus has marks, and which n-grams hold together."""
        if not self._unlabelled or not self.script.profile.marks:
            return None
        marks = Marks(
            "punctuate", self.script.profile.marks, self.script, self.dataset.pre_tokenizer.conventions.inner
        )
        paragraphs = (Example(text, "") for text in self._unlabelled)
        stream = UnitStream.joined(marked_streams(paragraphs, marks, list(marks.plain)))
        outcomes = by_commonness(stream.targets, len(marks.plain) + 1)
        return counted(stream, outcomes, np.full(len(stream), FOLDS, np.int8), self.config.counts_megabytes)

    def fit(self, learning_rate: float, seed: int) -> tuple[ConvTraining, Curve, int]:
        log.info("counting n-grams")
        return ConvTraining(self.data, learning_rate, seed, self.dataset).fit()
