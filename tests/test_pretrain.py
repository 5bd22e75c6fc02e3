import json
import math
import subprocess
import time
from ipaddress import ip_address

import numpy as np
import psutil
import pytest
import torch
from safetensors.torch import load_file
from samples import BO, COMMAND, snapshot, tibetan, write
from transformers import AutoModelForMaskedLM, AutoTokenizer

import xylograph
from xylograph.core.corpus import Corpus, Document, write_documents
from xylograph.models import bert, device, vocabulary
from xylograph.stages.pretrain.objective import MARGIN, Masker, Objective
from xylograph.stages.pretrain.stream import Stream, write_stream


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def weights_of(folder):
    return load_file(folder / "model/model.safetensors")


def test_the_encoder_is_a_stock_bert_that_has_learnt(encoder):
    model, found = AutoModelForMaskedLM.from_pretrained(encoder / "model", output_loading_info=True)
    assert type(model).__name__ == "BertForMaskedLM"
    assert not any(found.values())
    assert (model.config.num_hidden_layers, model.config.hidden_size) == (2, 128)
    tokenizer = AutoTokenizer.from_pretrained(encoder / "model")
    assert model(**tokenizer("ཀ་[MASK]", return_tensors="pt")).logits.shape == (1, 4, len(tokenizer))
    metrics = metrics_of(encoder)
    assert metrics["dev"]["perplexity"] == pytest.approx(math.exp(metrics["dev"]["loss"]))
    assert metrics["curves"]["train"][-1][1] < metrics["curves"]["train"][0][1]
    assert metrics["tokens"] == 60 * 8 * 30


def test_an_unchanged_run_is_skipped(encoder, pretraining):
    before = snapshot(encoder)
    assert xylograph.pretrain(**pretraining, out=encoder) == metrics_of(encoder)
    assert snapshot(encoder) == before


def test_two_ranks_learn_what_one_does(tmp_path, encoder, pretraining):
    metrics = xylograph.pretrain(**pretraining, ranks=2, out=tmp_path)
    assert metrics["dev"]["loss"] == pytest.approx(metrics_of(encoder)["dev"]["loss"], abs=0.02)


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, encoder, pretraining):
    flags = [f"--{key}={value}" for key, value in pretraining.items()]
    command = [COMMAND, "pretrain", *flags, "--checkpoint-seconds=0.001", f"--out={tmp_path}"]
    with psutil.Popen(command) as process:
        while not list(tmp_path.glob(".xylograph/*/checkpoints/step-*")):
            assert process.poll() is None
            time.sleep(0.01)
        workers = process.children()
        ports = [port for each in workers for port in each.net_connections() if port.status == "LISTEN"]
        process.kill()
    assert not psutil.wait_procs(workers, 20)[1] or all(each.status() == "zombie" for each in workers)
    assert all(ip_address(port.laddr.ip).is_loopback for port in ports)
    command.remove("--checkpoint-seconds=0.001")
    assert "resumed" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    torch.testing.assert_close(weights_of(tmp_path), weights_of(encoder), rtol=0, atol=0)


def test_training_by_minutes(tmp_path, pretraining):
    metrics = xylograph.pretrain(**{**pretraining, "steps": None}, minutes=0.01, out=tmp_path)
    assert metrics["seconds"] >= 0.6
    assert metrics["curves"]["dev"][-1] == [metrics["tokens"], metrics["dev"]["loss"]]


def test_a_corpus_too_small_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(xylograph.UserError, match=r"few.txt: \d+ tokens are too few"):
        xylograph.pretrain(
            language="bo", corpus=write(tmp_path / "few.txt", tibetan(0)), out=tmp_path / "out"
        )
    assert not (tmp_path / "out").exists()


def test_each_head_starts_on_its_neighbour():
    torch.manual_seed(0)
    model = bert.new_bert("small", 500, 64, 0)
    bert.start_locally(model, torch.ones(500))
    attention = model.bert(torch.randint(5, 500, (8, 64)), output_attentions=True).attentions[0]
    assert (attention[:, :, 30].mean(0).argmax(1) - 30).tolist() == [-1, 1, -2, 2]


@pytest.fixture
def tokenizer():
    return vocabulary.unit_tokenizer(vocabulary.count_units(map(tibetan, range(300)), BO), BO)


@pytest.mark.parametrize("bf16", [False, True])
def test_the_loss_is_the_stock_models(tokenizer, monkeypatch, bf16):
    monkeypatch.setattr(device, "has_bf16", lambda kind: bf16)
    size, random = tokenizer.get_vocab_size(), np.random.default_rng(0)
    model, masker = bert.new_bert("tiny", size, 32, 0), Masker(tokenizer)
    wide = random.integers(300, size, (4, 30 + 2 * MARGIN))
    batch = masker(wide[:, MARGIN:-MARGIN], 0.2, random)
    labels = torch.full_like(batch.inputs, -100).scatter(1, batch.chosen, batch.targets)
    total, masked = Objective(model, torch.ones(size), masker.sep, 1)(batch, torch.from_numpy(wide))
    total.backward()
    assert masked.item() == pytest.approx(
        model(batch.inputs, labels=labels).loss.item(), abs=0.02 if bf16 else 1e-5
    )
    assert total.item() - masked.item() == pytest.approx(math.log(size), abs=0.01)


def test_documents_are_held_out_whole_and_sources_mix_by_weight(tmp_path, tokenizer):
    texts = [Document(str(seed), tibetan(seed), source="ab"[seed // 500]) for seed in range(1000)]
    write_documents(texts, tmp_path)
    encode = vocabulary.TextEncoder(tokenizer, BO)
    write_stream(Corpus([str(tmp_path / "data/train-00000.parquet")]), encode, tmp_path, 32)
    stream = Stream(tmp_path, 30, {"b": 3}, seed=0)
    places = [
        [encode(each.text).tobytes() in part.tobytes() for part in (stream.train, stream.dev)]
        for each in texts
    ]
    assert all(in_train != in_dev for in_train, in_dev in places)
    starts = stream.starts(0, stream.rows_per_epoch)
    assert np.mean(starts >= stream.stretches[1][0]) == pytest.approx(0.75, abs=0.02)
    assert np.array_equal(Stream(tmp_path, 30, {"b": 3}, seed=0).starts(100, 8), starts[100:108])
    with pytest.raises(xylograph.UserError, match="no source 'c'"):
        Stream(tmp_path, 30, {"c": 2}, seed=0)
