"""What each release stored still opens, and gives the same. scripts/write_stored.py makes the archives."""

import json
import tarfile
from pathlib import Path

import pytest
import torch
from pretraining import weights_of
from stored import PRETRAINING, answers
from workbench import Server

import xylograph


@pytest.fixture(params=sorted(Path(__file__).with_name("releases").iterdir()), ids=lambda path: path.name)
def release(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def leaves(value, place=()):
    if not isinstance(value, dict | list):
        return {place: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, item in items for at, leaf in leaves(item, (*place, key)).items()}


def test_corpora_tokenizers_and_models_give_what_they_gave(release):
    then, now = leaves(json.loads((release / "answers.json").read_text())), leaves(answers())
    assert {place: now.get(place) for place in then} == pytest.approx(then, abs=1e-3)


def test_an_unfinished_run_goes_on_from_its_checkpoint(release, capfd):
    xylograph.pretrain(**PRETRAINING, out="runs/unfinished")
    assert "resumed" in capfd.readouterr().err
    torch.testing.assert_close(
        weights_of(release / "runs/unfinished"), weights_of(release / "runs/encoder"), rtol=0, atol=1e-3
    )


def test_corrections_are_still_there(release):
    server = Server(release)
    try:
        [record] = map(json.loads, server.client().get("export", run="runs/tags").text.splitlines())
    finally:
        server.kill()
    assert [(span["end"], span["label"]) for span in record["spans"]] == [(len(record["text"]), "n.prop")]
