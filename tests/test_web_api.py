import io
import json
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import httpx2 as httpx
import polib
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from samples import ROOT, labelled, run, write
from workbench import Server

import xylograph
from xylograph.web.annotation import Annotation, Clash, merged


@pytest.fixture
def client(workbench):
    return workbench.client()


@pytest.fixture
def own_server(tmp_path, crf):
    shutil.copytree(crf("lzh", "ner"), tmp_path / "runs/ner")
    servers = []
    yield lambda *flags: servers.append(Server(tmp_path, *flags)) or servers[-1]
    for server in servers:
        server.kill()


def lines(seed, count):
    return "\n".join(map(toy.text_of, toy.sentences("lzh", seed, count)))


def test_a_long_upload_is_a_job_and_downloads_as_predict_writes_it(client, workbench):
    text = re.sub("[，。？]", "", lines("long", 300))
    sent = client.http.post(
        "/api/readings",
        data={"models": ["runs/punctuate", "runs/pos"]},
        files={"file": ("a.txt", text.encode("utf-16"))},
    )
    assert sent.json()["state"] in ("waiting", "running")
    reading = client.finished("readings", sent)
    assert [line["text"] for line in reading["lines"]] == text.split("\n")
    for format in ("text", "jsonl", "conllu"):
        printed = run(
            "predict",
            "runs/punctuate",
            "--then",
            "runs/pos",
            "--format",
            format,
            stdin=text.encode(),
            cwd=workbench.folder,
        )[1]
        assert client.get(f"readings/{reading['id']}", format=format).text == printed


def test_twenty_clients_at_once(workbench):
    def visit(number):
        client, text = workbench.client(), lines(f"client {number}", 3)
        found = client.read(text, "runs/punctuate", "runs/pos", "runs/ner")["lines"]
        saved = client.change(client.passages("runs/segment", text)[0], confirmed=True)
        return (
            "\n".join(line["text"] for line in found) == text,
            saved.status_code,
            client.get("search", run="runs/corpus", query="學而").json()["total"],
        )

    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(visit, range(20))) == {(True, 200, 1)}


def test_two_people_on_one_passage_lose_nothing(client):
    [passage] = client.passages("runs/ner", "孔子問齊國而，顏回見魯也。")
    first, second, *rest = passage["annotation"]["spans"]
    assert client.change(passage, spans=[[*first[:2], "sage"], second, *rest]).status_code == 200
    both = client.change(passage, spans=[first, *rest]).json()
    assert [(span["label"], span["by"]) for span in both["spans"]] == [
        ("sage", "person"),
        ("nr", "model"),
        ("ns", "model"),
    ]
    clashing = client.change(passage, spans=[[*first[:2], "teacher"], second, *rest])
    [clash] = clashing.json()["clashes"]
    assert (clashing.status_code, clashing.json()["annotation"], clash["annotation"]["spans"][0][2]) == (
        409,
        both["annotation"],
        "teacher",
    )
    settled = client.post(
        f"passages/{passage['id']}",
        base=both["annotation"],
        annotation=clash["annotation"],
        settles=clash["id"],
    ).json()
    assert (settled["clashes"], settled["proposed"]) == ([], passage["annotation"])
    assert len(client.get(f"passages/{passage['id']}").json()["history"]) == 4


annotations = st.lists(
    st.tuples(st.integers(0, 1), st.integers(1, 2), st.sampled_from("ab")), max_size=4
).map(
    lambda parts: Annotation(
        spans=[(3 * at + gap, 3 * at + gap + size, label) for at, (gap, size, label) in enumerate(parts)]
    )
)


@given(annotations, annotations, annotations)
def test_a_merge_has_both_changes_or_is_a_clash(base, theirs, mine):
    assert merged(base, base, mine) == merged(base, mine, mine) == merged(base, mine, base) == mine
    try:
        result = set(merged(base, theirs, mine).spans)
    except Clash:
        return
    for side in (set(theirs.spans), set(mine.spans)):
        assert side - set(base.spans) <= result and not (set(base.spans) - side) & result


def test_only_confirmed_passages_are_exported_and_stay_text(client):
    texts = [f"=SUM(1) {labelled('export', 1)[0][1]}", labelled("export", 1)[1][1]]
    passages = {each["text"]: each for each in client.passages("runs/topics", "\n".join(texts))}
    client.change(passages[texts[0]], label="@new", confirmed=True)
    rows = load_workbook(
        io.BytesIO(client.get("export", run="runs/topics", format="xlsx").content)
    ).active.rows
    assert [(texts[0], "s"), ("@new", "s")] in [
        [(cell.value, cell.data_type) for cell in row] for row in rows
    ]
    assert texts[1] not in client.get("export", run="runs/topics").text
    everything = map(json.loads, client.get("export", run="runs/topics", unconfirmed=True).text.splitlines())
    assert {each["text"]: each["by"] for each in everything}.items() >= {
        texts[0]: "person",
        texts[1]: "model",
    }.items()


def test_a_model_without_a_test_set_is_retrained_against_held_out_passages(tmp_path, tables, own_server):
    xylograph.classify(language="bo", train=tables["train"], model="linear", out=tmp_path / "runs/topics")
    client, texts = (
        own_server().client(),
        [f"ཧོ་ཧེ་ཧུ་{text[:2]}་{number}་{'ཀ' * number}" for number, (_, text) in enumerate(labelled(9, 10), 1)],
    )
    passages = client.passages("runs/topics", "\n".join(texts))
    assert "Confirm more" in client.post("retrain", run="runs/topics").json()["error"]
    for passage in passages:
        client.change(passage, label="weather", confirmed=True)
    result = client.finished("jobs", client.post("retrain", run="runs/topics"))["result"]
    assert (result["before"], result["after"], result["learnt"] + result["held_out"]) == (0, 1, 30)
    assert client.read(texts[0], result["model"])["lines"][0]["label"] == "weather"


def test_a_labeller_learns_a_correction_and_never_its_test_set(tmp_path, crf, own_server):
    shutil.copytree(crf("lzh", "punctuate"), tmp_path / "runs/marks")
    client, test = own_server().client(), re.sub("[，。？]", "", lines("test", 1))
    for passage in client.passages(
        "runs/marks", "\n".join([test, *(f"{name}喟然嘆曰善哉" for name in toy.HAN["nr"])])
    ):
        end = len(passage["text"])
        client.change(passage, spans=[[0, end - 2, "："], [end - 2, end, "！"]], confirmed=True)
    result = client.finished("jobs", client.post("retrain", run="runs/marks"))["result"]
    measured = json.loads((tmp_path / "runs/marks/metrics.json").read_text())["test"]["f1"]
    assert (result["learnt"], result["held_out"], result["before"]) == (5, 30, measured)
    assert client.read("孔子喟然嘆曰善哉", result["model"])["lines"][0]["marks"] == [[6, "："], [8, "！"]]


def test_a_save_that_was_answered_outlives_kill_9(own_server):
    client = (server := own_server()).client()
    [passage], answered = client.passages("runs/ner", "孔子問禮也。"), 0
    with pytest.raises(httpx.TransportError):
        while True:
            passage = client.change(passage, spans=[[0, 2, str(answered + 1)]]).json()
            if (answered := answered + 1) == 3:
                Timer(0.05, server.process.kill).start()
    server.kill()
    stored = own_server().client().get(f"passages/{passage['id']}").json()
    assert int(stored["spans"][0]["label"]) == len(stored["history"]) in (answered, answered + 1)


def test_ctrl_c_ends_the_server_in_mid_job_and_the_next_one_says_so(own_server, tmp_path, encoder):
    shutil.copytree(encoder, tmp_path / "runs/encoder")
    client = (server := own_server()).client()
    job = client.post("readings", text="ཀ་ཁ་□་ག\n" * 10_000, models=["runs/encoder"]).json()
    while not client.get(f"readings/{job['id']}").json()["progress"]:
        time.sleep(0.05)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait() == 0
    assert "was stopped" in own_server().client().get(f"readings/{job['id']}").json()["message"]


def test_a_full_disk_is_a_message_and_loses_no_correction(own_server):
    client = (server := own_server()).client()
    [passage] = client.passages("runs/ner", "孔子問禮也。")
    passage = client.change(passage, spans=[[0, 2, "kept"]]).json()
    job = client.post("readings", text=lines("many", 4000), models=["runs/ner"]).json()
    room = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    with pytest.raises(AssertionError, match="A file could not be written"):
        client.finished("readings", client.get(f"readings/{job['id']}"))
    refused = client.change(passage, spans=[[0, 2, "later"]])
    assert refused.status_code == 503 and "Free some room" in refused.json()["error"]
    assert client.get(f"passages/{passage['id']}").json()["spans"][0]["label"] == "kept"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, room)
    assert client.change(passage, spans=[[0, 2, "later"]]).json()["spans"][0]["label"] == "later"


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("readings", {"text": "天" * 200_001, "models": ["runs/pos"]}, 400),
        ("readings", {"text": "天" * 700_000, "models": ["runs/pos"]}, 413),
        ("readings", {"text": "天", "models": ["../runs/pos"]}, 404),
        ("readings", {"text": "ཀ་ཁ", "models": ["runs/pos"]}, 400),
        ("readings", {"text": "天", "models": ["runs/pos", "runs/pos"]}, 400),
        ("readings", {"text": 5}, 400),
        ("passages/99999", {"base": {}, "annotation": {}}, 404),
        ("passages/1", {"base": {}, "annotation": {"spans": [[0, 2, "a"], [1, 3, "a"]]}}, 400),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_a_message(client, path, body, status):
    response = client.post(path, **body)
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_guards_of_a_workbench_without_logins(client, workbench):
    assert httpx.post(f"{workbench.url}/api/readings", json={}, trust_env=False).status_code == 403
    assert client.http.get("/api/runs", headers={"Host": "other.invalid"}).status_code == 400
    assert "URLconf" not in client.http.get("/nowhere/").text
    assert (workbench.folder / "workbench/secret-key").stat().st_mode & 0o077 == 0
    assert "being served already" in run("serve", "--port", 0, cwd=workbench.folder)[2]


def test_beyond_loopback_needs_a_user_and_a_user_needs_to_log_in(tmp_path, own_server, workbench):
    status, _, errors = run("serve", "--origin", "https://lab.invalid", cwd=tmp_path)
    assert (status, "--add-user" in errors) == (2, True)
    assert run("serve", "--add-user", "reader", stdin=b"short\n", cwd=tmp_path)[0] == 2
    assert run("serve", "--add-user", "reader", stdin=b"woodblock prints\n", cwd=tmp_path)[0] == 0
    client = own_server().client()
    assert [
        client.http.get(path).status_code
        for path in ("/api/runs", "/read/", "/report/?run=runs/ner", "/login/")
    ] == [401, 302, 302, 200]
    client.http.headers["X-CSRFToken"] = client.http.cookies["csrftoken"]
    client.http.post("/login/", data={"username": "reader", "password": "woodblock prints"})
    client.http.headers["X-CSRFToken"] = client.get("runs").json()["csrf_token"]
    [passage] = client.passages("runs/ner", "孔子問禮也。")
    client.change(passage, confirmed=True)
    assert client.get(f"passages/{passage['id']}").json()["history"][0]["author"] == "reader"
    assert (
        len({(folder / "workbench/secret-key").read_text() for folder in (tmp_path, workbench.folder)}) == 2
    )


def test_the_migrations_match_the_models(tmp_path):
    program = """
from pathlib import Path
from django.core.management import call_command
from xylograph.web.configuration import configure
configure(Path("workbench").resolve(), True, None)
call_command("makemigrations", "--check", "--dry-run")"""
    assert subprocess.run([sys.executable, write(tmp_path / "a.py", program)], cwd=tmp_path).returncode == 0


def test_the_chinese_catalogue_has_every_text_of_the_interface():
    web = ROOT / "src/xylograph/web"
    sources = "\n".join(
        path.read_text() for ending in ("py", "js", "html") for path in web.rglob(f"*.{ending}")
    )
    calls = re.findall(r"""(?:\b_\(|\bgettext\(|% translate )((?:\s*"[^"]*")+|'[^']*')""", sources)
    used = {"".join(re.findall(r'"([^"]*)"', call)) or call[1:-1] for call in calls}
    assert used == {
        entry.msgid for entry in polib.pofile(str(web / "locale/zh_Hans.po")).translated_entries()
    }
