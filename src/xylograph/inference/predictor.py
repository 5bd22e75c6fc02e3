"""Any saved model, or a chain of them, behind one call."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

import regex

from xylograph.data.examples import Span
from xylograph.experiment.loading import find_model
from xylograph.inference.glosses import Glosser
from xylograph.inference.loading import open_found
from xylograph.inference.result import Result
from xylograph.inference.settings import PredictSettings
from xylograph.labelling.labeller import Labeller
from xylograph.labelling.lemmas import Lemmas
from xylograph.labelling.tasks import WORD_TASKS
from xylograph.labelling.wordlist import ListedWord, Matcher, read_word_list
from xylograph.nn.batching import batches_in_order
from xylograph.runtime.errors import UserError
from xylograph.text.conversion import converter
from xylograph.text.offsets import Layout
from xylograph.text.script import Script

if TYPE_CHECKING:
    from xylograph.classification.classifier import Classifier
    from xylograph.inference.prediction import Prediction, Predictions

BATCH_TEXTS, BATCH_CHARACTERS = 4096, 200_000
# Batches that run side by side are smaller, so that one book is shared out too.
LIGHT_BATCH_CHARACTERS = 30_000


def _in_script(script: Script, text: str) -> bool:
    """Latin words count for nothing against it, since any text may quote them."""
    if not (own := len(re.findall(script.letter, sample := text[:20_000]))):
        return bool(re.search(script.letter, text))
    return 3 * own >= len(regex.findall(rf"(?!{script.letter}|\p{{Latin}})\p{{L}}", sample))


class Predictor:
    """Call it, or its `predict`, on a text or on several."""

    def __init__(self, model: "str | Sequence[Classifier | Labeller]", settings: PredictSettings) -> None:
        """Takes a name, or a chain that is open already."""
        names = [model, *settings.then] if isinstance(model, str) else []
        folders = list(map(find_model, names))
        models = list(map(open_found, names, folders)) if isinstance(model, str) else model
        labellers = [each for each in models if isinstance(each, Labeller)]
        jobs = ["punctuate" if each.tags.clauses else each.tags.task for each in labellers]
        if len(set(jobs)) < len(jobs) or len(models) - len(jobs) > 1:
            raise UserError("--then: two of the models do the same job. Keep one of them.")
        # Marks come first, since the others were trained on punctuated text.
        self.labellers = sorted(labellers, key=lambda each: not each.tags.clauses)
        self.classifier = next((each for each in models if not isinstance(each, Labeller)), None)
        self.classes = self.classifier.classes if self.classifier else []
        self.script, self.settings = next(filter(None, (each.script for each in models)), None), settings
        self.layout = Layout(settings.page_marks, settings.running)
        self._convert = converter(settings.convert) if settings.convert else str
        entries = read_word_list(settings.words, settings.encoding, self.script) if settings.words else []
        self._words = [self._matcher(entries, each) if entries else None for each in self.labellers]
        found = {each.task: folder.path for each, folder in zip(models, folders, strict=False) if folder}
        learnt = [found[task] for task in WORD_TASKS if task in found]
        lemmas = Lemmas.load(learnt, self.script) if self.script else None
        self.glosser = Glosser(self.script, self.layout, lemmas, self.labels("pos"))

    def __repr__(self) -> str:
        return f"<Predictor: {', '.join(['classify'] * bool(self.classifier) + self.tasks)}>"

    @property
    def tasks(self) -> list[str]:
        return [labeller.tags.task for labeller in self.labellers]

    def labels(self, task: str) -> list[str]:
        return next((each.tags.labels for each in self.labellers if each.tags.task == task), [])

    def _matcher(self, entries: Sequence[ListedWord], labeller: Labeller) -> Matcher:
        """A part of speech that another model of the chain has is no type of entity."""
        others = set(self.labels("pos")) - set(labeller.tags.labels)
        return Matcher(
            [
                replace(
                    entry, word=self._convert(entry.word), label="" if entry.label in others else entry.label
                )
                for entry in entries
            ],
            labeller.pre_tokenizer,
        )

    def _classify(self, model: "Classifier", results: list[Result]) -> None:
        for result in results:
            result.verdict |= {"labels": []} if model.multi_label else {}
            result.verdict.update(probability=None, probabilities={})
        # A line that is blank, or in another script, keeps its place and has no class.
        if read := [result for result in results if _in_script(model.script, result.text)]:
            verdicts = model.predict([self._convert(each.text) for each in read])
            for result, verdict in zip(read, verdicts, strict=True):
                result.verdict.update(verdict)

    def _label(self, labeller: Labeller, words: Matcher | None, results: list[Result]) -> None:
        task, texts = labeller.tags.task, [self._convert(each.punctuated) for each in results]
        if labeller.tags.clauses:
            has_letters = re.compile(labeller.script.letter if labeller.script else r"\S").search
            pairs = zip(texts, results, strict=True)
            texts = [text if has_letters(text) and not result.heading else "" for text, result in pairs]
        fixed = [each.layers.get("segment", []) for each in results] if task == "pos" else None
        for result, spans in zip(results, labeller.predict(texts, self.layout, words, fixed), strict=True):
            result.add(task, spans)

    def _filled(self, batch: list[Result]) -> list[Result]:
        for result in batch:
            result.glosser = self.glosser
        if self.classifier:
            self._classify(self.classifier, batch)
        for labeller, words in zip(self.labellers, self._words, strict=True):
            self._label(labeller, words, batch)
        return batch

    def results(self, texts: Iterable[str | Result]) -> Iterator[Result]:
        """In order. A `Result` that is given is filled in."""
        empty = (Result(text) if isinstance(text, str) else text for text in texts)
        light = not self.classifier and all(each.light for each in self.labellers)
        size = LIGHT_BATCH_CHARACTERS if light else BATCH_CHARACTERS
        batches = batches_in_order(empty, size, lambda each: len(each.text), BATCH_TEXTS)
        if not light:
            return chain.from_iterable(map(self._filled, batches))
        from xylograph.nn.threads import side_by_side

        return chain.from_iterable(side_by_side(self._filled, batches))

    @overload
    def predict(self, texts: str) -> "Prediction": ...
    @overload
    def predict(self, texts: Iterable[Any]) -> "Predictions": ...
    def predict(self, texts: str | Iterable[Any]) -> "Prediction | Predictions":
        """For a text, or for each in a list, a DataFrame or a Dataset: the text, its label and its spans."""
        from xylograph.inference.inputs import texts_of
        from xylograph.inference.prediction import Prediction, Predictions

        if isinstance(texts, str):
            return Prediction(self, next(self.results([texts])))
        results = self.results(texts_of(texts, self.settings, self.script))
        return Predictions(self, [Prediction(self, each) for each in results], given=texts)

    __call__ = predict


def open_segmenter(
    folder: str, script: Script
) -> Callable[[Iterable[str]], Iterator[tuple[str, Iterator[Span]]]]:
    """What gives each text with its words."""
    predictor = Predictor(folder, PredictSettings())
    if predictor.tasks not in (["segment"], ["pos"]):
        raise UserError(f"{folder} finds no words. Give a model from `label --task segment`.")
    if predictor.script and predictor.script.profile.name not in script.profile.name:
        raise UserError(f"{folder} is for {predictor.script.profile.name}. Check --language.")
    return lambda texts: ((each.text, each.spans(predictor.tasks[0])) for each in predictor.results(texts))
