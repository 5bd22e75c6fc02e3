"""Hashing, overlap, the leakage index and the pool that they run in."""

import os
import signal
import subprocess
import sys
from functools import partial
from operator import itemgetter
from unittest.mock import patch

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import BO, LZH, han, write

from xylograph.data.corpus import Corpus
from xylograph.data.leakage import occur_in_corpus
from xylograph.runtime.pool import Pool
from xylograph.text.hashing import Hasher
from xylograph.text.overlap import Overlap, occur_in
from xylograph.text.script import Script

SIGNS = "學学而時𠀋\uf902\ufe00\u0301，。 \n\u3000aＡ㈱ཀིྐ་།\u200b"
HASHERS = [Hasher(BO), Hasher(LZH)]


@given(st.text(SIGNS, max_size=30), st.integers(1, 9), st.sampled_from(HASHERS))
def test_the_quick_hashes_are_the_scripts(text, times, hasher):
    text, script = text * times, hasher.script
    expected, placed = script.hashes(text).tolist(), hasher.placed(text)
    hashes, sizes = hasher.by_line(text)
    assert hasher.hashes(text).tolist() == placed.hashes.tolist() == hashes.tolist() == expected
    assert sizes.tolist() == [len(script.hashes(line)) for line in text.split("\n")]
    before = np.cumsum(placed.counts) - placed.counts
    assert before.tolist() == [len(script.hashes(text[:start])) for start in placed.starts]


@given(st.lists(st.text("天地", min_size=5, max_size=15), max_size=4), st.text("天地", max_size=60))
def test_what_is_covered_is_what_a_plain_search_finds(items, text):
    runs = {item[start : start + 12] for item in items for start in range(max(len(item) - 11, 1))}
    expected = {
        start + step
        for run in runs
        for start in range(len(text))
        if text.startswith(run, start)
        for step in range(len(run))
    }
    assert set(np.flatnonzero(Overlap(map(LZH.hashes, items), LZH).covered(LZH.hashes(text)))) == expected


def test_the_leakage_index_is_kept_until_the_corpus_changes(tmp_path):
    texts = [f"{han(0)}\n子曰", han(1)]
    items = [han(0)[9:20], "子曰", "曰", han(2), f"子曰{han(1)[:5]}"]
    corpus = Corpus([str(write(tmp_path / "a.txt", "\n\n".join(texts)))])
    expected = [True, True, False, False, False]
    assert occur_in_corpus(items, corpus, LZH) == occur_in(items, texts, LZH) == expected
    with patch.object(Corpus, "texts", side_effect=AssertionError):
        assert occur_in_corpus(items[::-1], corpus, LZH) == expected[::-1]
    write(tmp_path / "a.txt", han(2))
    assert occur_in_corpus(items, corpus, LZH) == [False, False, False, True, False]
    assert len(list((tmp_path / "cache").rglob("*.parquet"))) == 1


def test_a_pool_keeps_the_order_and_passes_on_an_error():
    with Pool(2) as pool:
        assert list(pool.map(partial(itemgetter, 0), zip(range(30)))) == list(range(30))
        with pytest.raises(IndexError):
            list(pool.map(partial(itemgetter, 1), [[0]]))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_script_needs_no_main_guard_and_its_pool_ends_with_it(tmp_path, stop):
    script = """
import functools, itertools, operator, signal
from xylograph.runtime.pool import Pool
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with Pool(2) as pool:
        for number in pool.map(functools.partial(operator.itemgetter, 0), zip(itertools.count())):
            if not number:
                print("begun", flush=True)
except KeyboardInterrupt:
    pass
"""
    command = [sys.executable, write(tmp_path / "script.py", script)]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0) as process:
        assert process.stdout.readline() == b"begun\n"
        assert len(process.children()) >= 2
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        out, errors = process.communicate(timeout=60)  # the pipes close only when every child has gone
    assert out == b"" and b"Traceback" not in errors


def test_the_index_follows_a_change_in_which_characters_are_one(tmp_path):
    text = "".join(f"子{character}" for character in han(0, 20))
    corpus = Corpus([str(write(tmp_path / "a.txt", text))], LZH)
    joining = Script(LZH.profile.model_copy(update={"distinct": []}))
    assert [occur_in_corpus([text], corpus, script) for script in (joining, LZH)] == [[True], [True]]
