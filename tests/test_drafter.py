"""A pretrained sequence-to-sequence model as the drafter, and our own off the CPU."""

import json
import shutil

import numpy as np
import pytest
import torch
import toy
import transformers as hf
from devices import cudnn_layout, on_meta, one_device
from samples import LZH
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

import xylograph
from xylograph import UserError
from xylograph.nn.feeding import fed
from xylograph.translation.drafter import Drafter, TransducerDrafter
from xylograph.translation.lexicon import Lexicon
from xylograph.translation.pretrained import PretrainedDrafter

SIZES = {"d_model": 64, "pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
LAYERS = {
    f"{side}_{key}": 1 for side in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")
}


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    """Like the real one, it knows no Chinese and reads a full-width comma as a plain one."""
    folder, tokens = tmp_path_factory.mktemp("t5"), ["<pad>", "</s>", "<unk>", "▁", ",", "?", *"abc:"]
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], unk_id=2))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    specials = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **specials).save_pretrained(folder)
    hf.set_seed(0)
    config = hf.T5Config(
        vocab_size=len(tokens), d_kv=16, d_ff=64, num_layers=1, num_heads=4, dropout_rate=0, **SIZES
    )
    hf.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


def test_a_pretrained_model_is_tuned_scored_and_saved(t5, parallel, tmp_path):
    start, keys = shutil.copytree(t5, tmp_path / "start"), {"prompt": "abc:", "epochs": 3, "rate": 1e-2}
    metrics = xylograph.translate(
        language="lzh", target="zh", parallel=parallel, drafter=start, **keys, out=tmp_path / "out"
    )
    assert metrics["dev"]["systems"].keys() == {"copy", "nearest", "seq2seq"}
    assert metrics["dev"]["systems"]["seq2seq"]["chrf"] > metrics["untuned_dev_chrf"] + 0.03
    assert (metrics["unread_characters"], metrics["learnt"]) == (0, 240)
    shutil.rmtree(start)
    records = list(map(json.loads, (tmp_path / "out/predictions.jsonl").read_text().splitlines()))
    drafts = xylograph.load_translator(tmp_path / "out").drafter([each["text"] for each in records])
    assert drafts == [each["seq2seq"] for each in records] and "，" in "".join(drafts)


def test_a_model_that_is_used_as_it_comes_says_what_it_cannot_read(t5, parallel, tmp_path):
    metrics = xylograph.translate(
        language="lzh", target="zh", parallel=parallel, drafter=t5, epochs=0, out=tmp_path
    )
    assert (metrics["learnt"], metrics["model"]) == (0, "nearest") and "cannot read" in metrics["notes"][-1]


def test_a_long_sentence_is_drafted_in_parts_that_fit(t5, monkeypatch):
    drafter, text = PretrainedDrafter(str(t5), LZH), "".join(map(toy.text_of, toy.sentences("lzh", 0, 60)))
    drafter.add_characters(sorted(set(text)))
    monkeypatch.setattr(drafter, "_drafts", lambda parts: parts)
    assert drafter([text, " ", "天下"]) == [text, "", "天下"]
    assert max(map(len, drafter._parts(text))) < drafter.longest // 2 < len(text)


def test_all_that_marian_learns_is_saved(t5, tmp_path):
    hf.MarianMTModel(hf.MarianConfig(vocab_size=10, **LAYERS, **SIZES)).save_pretrained(tmp_path / "start")
    hf.AutoTokenizer.from_pretrained(t5).save_pretrained(tmp_path / "start")
    drafter = PretrainedDrafter(str(tmp_path / "start"), LZH)
    drafter.add_characters(["天"])
    batch = drafter.batch([drafter.source_ids("天a")], [drafter.target_ids("天b")])
    drafter.loss(*batch).backward()
    torch.optim.SGD(drafter.network.parameters(), lr=1).step()
    drafter.save(tmp_path)
    saved = Drafter.read(tmp_path, LZH)
    torch.testing.assert_close(saved.network.state_dict(), drafter.network.state_dict())


def test_a_model_of_many_languages_is_told_which_to_write(tmp_path):
    vocab = {token: id for id, token in enumerate(["<pad>", "</s>", "<unk>", "<s>", "▁", "天"])}
    tokenizer = hf.NllbTokenizer(
        vocab=vocab, merges=[], additional_special_tokens=["zho_Hant", "eng_Latn", "bod_Tibt"]
    )
    for part in (
        tokenizer,
        hf.M2M100ForConditionalGeneration(hf.M2M100Config(vocab_size=len(tokenizer), **LAYERS, **SIZES)),
    ):
        part.save_pretrained(tmp_path)
    for languages, message in [([], "--drafter-languages"), (["zho_Hant", "bod"], "has no 'bod'")]:
        with pytest.raises(UserError, match=message):
            PretrainedDrafter(str(tmp_path), LZH, languages=languages)
    drafter = PretrainedDrafter(str(tmp_path), LZH, languages=["zho_Hant", "bod_Tibt"])
    source, target = tokenizer.convert_tokens_to_ids(drafter.languages)
    generate, written = drafter.network.generate, []
    drafter.network.generate = lambda **keys: written.append(generate(**keys)) or written[-1]
    drafter(["天"])
    assert (drafter.source_ids("天")[0], drafter.target_ids("天")[0], written[0][0, 1]) == (
        source,
        target,
        target,
    )


def test_an_encoder_is_no_drafter(tmp_path):
    hf.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(UserError, match="sequence-to-sequence"):
        PretrainedDrafter(str(tmp_path), LZH)


LEXICON = Lexicon(["", "天", "下"], ["", "天", " below"])


def test_a_step_of_our_network_stays_on_its_device_and_never_waits():
    with on_meta() as device:
        drafter, rows = TransducerDrafter(LZH, LEXICON, 16), [np.array([1, 2]), np.array([2])]
        [batch] = fed([drafter.batch(rows, rows, [np.array([0, 1]), np.array([0])])], device)
        with one_device():
            drafter.loss(*batch).backward()
    assert {each.grad.device for each in drafter.network.parameters()} == {device}


def test_our_network_is_saved_and_read_as_cudnn_lays_it_out(tmp_path):
    with cudnn_layout():
        (drafter := TransducerDrafter(LZH, LEXICON, 16)).save(tmp_path)
        assert Drafter.read(tmp_path, LZH)(["天下"]) == drafter(["天下"])
