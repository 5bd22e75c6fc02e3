"""What a run starts from: its tokenizer, the corpus as ids, and the first weights."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from xylograph.core.artifact import require_finished
from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError
from xylograph.core.progress import log
from xylograph.core.script import Script
from xylograph.core.textfile import write_json
from xylograph.models import vocabulary
from xylograph.stages.pretrain.config import PretrainConfig
from xylograph.stages.pretrain.stream import Stream, write_stream
from xylograph.stages.pretrain.words import word_finder

# In the work folder: a pretrained model as the run takes it over, and the file that is written last.
PRETRAINED, PREPARED = "start", "prepared.json"


def given_tokenizer(folder: Path, script: Script) -> Tokenizer:
    require_finished(folder)
    tokenizer = vocabulary.load_tokenizer(folder)
    if lacking := [token for token in vocabulary.SPECIALS.values() if tokenizer.token_to_id(token) is None]:
        raise UserError(f"{folder} has no {lacking[0]} token. Make a tokenizer with `xylograph tokenize`.")
    if not any(script.units(entry) and script.is_word(entry) for entry in tokenizer.get_vocab()):
        raise UserError(f"{folder} has no {script.profile.name} entries. Check --tokenizer and --language.")
    return tokenizer


def prepare(
    config: PretrainConfig, script: Script, tokenizer: Tokenizer | None, draft: Path, work: Path
) -> None:
    """Afterwards the ranks need nothing but these two folders: no corpus, and no network."""
    corpora: Sequence[Corpus] = [Corpus([path], script, config.encoding) for path in config.corpus]
    whole = Corpus(config.corpus, script, config.encoding)
    words = word_finder(config.words, script, config.encoding) if config.words else None
    pretrained, specials = None, vocabulary.SPECIALS
    if config.encoder:
        from xylograph.stages.pretrain.takeover import Takeover

        pretrained = Takeover(config, script)
        length, window = pretrained.length, pretrained.window
        if not tokenizer and (tokenizer := pretrained.own_tokenizer(whole)):
            specials = pretrained.specials
    else:
        length = window = config.row_length(config.shape[1])
    log.info("tokenizing %s", whole.name)
    tokenizer = tokenizer or vocabulary.unit_tokenizer(vocabulary.count_units(whole.texts(), script), script)
    vocabulary.save_tokenizer(tokenizer, draft / "model", window, specials)
    counts = write_stream(
        corpora,
        vocabulary.TextEncoder(tokenizer, script),
        work,
        separator=vocabulary.id_of(tokenizer, specials["sep"]),
        length=length,
        held_out=config.held_out,
        words=words,
    )
    Stream(work, length - 2, config.weights, config.seed)  # checks the weights
    if pretrained:
        pretrained.save(tokenizer, specials, counts, work / PRETRAINED)
    write_json(work / PREPARED, {"length": length, "marks": script.profile.marks})
