"""Which labellers a run trains."""

from xylograph.comparison.candidates import Candidate, networks
from xylograph.core.profile import Profile
from xylograph.core.spans.tasks import CLAUSE_TASKS
from xylograph.models.presets import LABELLERS
from xylograph.stages.label.config import LabelConfig


def candidates_of(config: LabelConfig, profile: Profile) -> list[Candidate]:
    """The trivial and the strong baseline first, and a blend last, since it needs the others."""
    asked: list[str] = list(config.model)
    # A BiLSTM often beats an encoder that had little pretraining, so it is always tried.
    short_list = ["bilstm-crf"]
    if config.encoder and not config.embedding:
        # Transitions hold a word's tags together. Between marks there is little for them to learn.
        short_list.append("bert" if config.task in CLAUSE_TASKS else "bert-crf")
    named = [model for model in asked if model in LABELLERS]
    blends = not asked or "blend" in asked
    trained = "radical" if profile.radicals else "word2vec"
    usual = "fasttext" if config.vectors else trained if config.corpus else "random"
    vectors: list[str] = [name for name in dict.fromkeys(config.embedding) if name not in ("random", "bert")]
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
        *networks(named or (short_list if blends else []), usual, config, eligible=bool(named) or not asked),
        *([Candidate("blend")] if blends else []),
    ]
