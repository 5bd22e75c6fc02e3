"""A full disk, Ctrl-C or a crash leaves the earlier result whole, and the same command then ends."""

import resource
import shlex
import shutil
import signal
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
import toy
from loopback import Reply
from samples import han, run_here, write

import xylograph
from xylograph import UserError
from xylograph.runtime.artifact import claim
from xylograph.runtime.folders import encoder_digest
from xylograph.runtime.manifest import read_manifest, require_whole
from xylograph.runtime.worker import run_workers

# Each command, and for a stage a flag that makes it run again. Pretraining has tests of its own.
COMMANDS = [
    ("corpus {text} --language bo --out out", "--licence CC0"),
    ("tokenize --language bo --corpus {text} --out out", "--vocab-size 600"),
    ("classify --language bo --train {table} --folds 1 --model textcnn --epochs 1 --out out", "--seed 1"),
    (
        "label --language lzh --task ner --train {tagged} --characters 500 --model lstm --epochs 1 --out out",
        "--seed 1",
    ),
    ("predict {classifier} {table} --out out/labelled.tsv", ""),
    ("predict {classifier} {table} --out out/labelled.xlsx", ""),
    ("predict {names} {raw} --index out/names.csv", ""),
    ("sections books --out out/sections.jsonl", ""),
    ("profile {text} --out out/profile.toml", ""),
]


@pytest.fixture
def files(tmp_path, monkeypatch, text_file, tables, annotated, trained, crf):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{han(number)},{number % 2}\n" for number in range(20))
    xylograph.corpus(write(tmp_path / "books.csv", f"text,section\n{rows}"), language="lzh", out="books")
    raw = write(tmp_path / "raw.txt", "\n".join(map(toy.text_of, toy.sentences("lzh", "raw", 40))))
    data = {"text": text_file, "table": tables["train"], "tagged": annotated["lzh"]["train"], "raw": raw}
    return {**data, "classifier": trained, "names": crf("lzh", "ner")}


def result(folder="out"):
    paths = Path(folder).rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file() and ".xylograph" not in path.parts}


@contextmanager
def no_file_above(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def failing_rename(number, error):
    calls, replace = count(), Path.replace

    def maybe(source, target):
        if next(calls) == number:
            raise error
        return replace(source, target)

    with patch.object(Path, "replace", maybe):
        yield


@pytest.mark.parametrize(("command", "change"), COMMANDS)
def test_a_full_disk_and_an_interrupt_lose_nothing(files, command, change):
    arguments = shlex.split(command.format(**files))
    assert run_here(*arguments)[0] == 0
    largest = max(map(len, result().values()))
    if not change:
        Path(arguments[-1]).unlink()
    arguments, before = arguments + change.split(), result()
    for size in (100, largest // 3):
        with no_file_above(size):
            status, _, errors = run_here(*arguments)
        assert (status, result()) == (2, before)
        assert errors.startswith("error: A file could not be written") and errors.count("\n") == 1
    with failing_rename(0, KeyboardInterrupt):
        assert (run_here(*arguments)[0], result()) == (130, before)
    assert run_here(*arguments)[0] == 0 and result() != before


def test_ctrl_c_passes_by_a_worker_that_is_still_importing(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    write(
        tmp_path / "early.py", f"import os\nos.kill(os.getpid(), 2)\nos.mkdir({str(tmp_path / 'went-on')!r})"
    )
    run_workers("early", [""])
    assert (tmp_path / "went-on").is_dir()
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def built(folder, names, settings):
    with claim(folder, "toy") as artifact:
        if current := artifact.is_current(settings, {}):
            return current
        for name in names:
            write(artifact.draft / name, repr(settings))
        artifact.finish()


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemError])
@pytest.mark.parametrize("rename", range(1, 5))
def test_a_result_that_was_being_moved_in_is_finished_and_not_built_again(tmp_path, rename, error):
    built(tmp_path, ["a", "old/b"], {"edition": 1})
    write(tmp_path / "notes.txt", "mine")
    with failing_rename(rename, error), pytest.raises(error):
        built(tmp_path, ["a", "new/c"], {"edition": 2})
    assert error is SystemError or read_manifest(tmp_path)["config"] == {"edition": 2}
    assert built(tmp_path, [], {"edition": 2})
    found = {path.relative_to(tmp_path).as_posix(): data for path, data in result(tmp_path).items()}
    assert found.keys() == {"a", "new/c", "notes.txt", "manifest.json"}
    assert found["a"] == found["new/c"] == b"{'edition': 2}"


def test_a_new_release_or_an_unset_key_redoes_nothing(tmp_path):
    built(tmp_path, ["a"], {"seed": 0})
    with patch("xylograph.runtime.artifact.version", return_value="9.9"):
        assert built(tmp_path, ["a"], {"seed": 0, "new": None, "flag": False, "more": []})
    assert not built(tmp_path, ["a"], {"seed": None})


def test_only_files_that_people_edit_may_change(tmp_path):
    built(tmp_path, ["a.safetensors", "table.tex"], {})
    write(tmp_path / "table.tex", "mine")
    require_whole(tmp_path)
    assert built(tmp_path, [], {})
    write(tmp_path / "a.safetensors", "{ }")
    with pytest.raises(UserError, match=r"a\.safetensors is damaged"):
        require_whole(tmp_path)
    assert not built(tmp_path, ["a.safetensors"], {})


def test_a_copied_model_is_refused_if_it_is_cut_short(tmp_path, trained):
    require_whole(model := shutil.copytree(trained / "model", tmp_path / "copy"))
    weights = next(model.rglob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(UserError, match="safetensors is damaged or cut short"):
        require_whole(model)


def test_a_hub_model_is_known_by_its_revision(tmp_path, serve, monkeypatch):
    from huggingface_hub import constants

    site = serve()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "ENDPOINT", site.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", site.url + "/{repo_id}/{revision}/{filename}"
    )
    for commit in ("a" * 40, "b" * 40):
        site.fallback = Reply("{}", headers={"ETag": "c" * 40, "X-Repo-Commit": commit})
        assert encoder_digest("lab/bert") == f"lab/bert@{commit}"


def test_a_checkpoint_that_named_no_revision_is_taken_up(tmp_path):
    with claim(tmp_path, "toy") as artifact:
        artifact.is_current({}, {"encoder": "lab/bert"})
        write(artifact.scratch / "checkpoint", "half done")
    for revision, found in (("abc", True), ("def", False)):
        with claim(tmp_path, "toy") as artifact:
            inputs = {"encoder": f"lab/bert@{revision}"}
            assert artifact.holds({}, inputs) == found
            artifact.is_current({}, inputs)
            assert (artifact.scratch / "checkpoint").exists() == found


def test_a_worker_starts_where_there_are_no_signal_masks(tmp_path, monkeypatch):
    monkeypatch.delattr(signal, "pthread_sigmask")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    write(tmp_path / "plain.py", f"import os\nos.mkdir({str(tmp_path / 'ran')!r})")
    run_workers("plain", [""])
    assert (tmp_path / "ran").is_dir()


def test_whoever_may_read_a_run_may_read_its_weights(trained):
    assert (trained / "model/model.safetensors").stat().st_mode == (trained / "metrics.json").stat().st_mode
