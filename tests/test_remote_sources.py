"""Pinned archives and Hub data sets, from loopback servers."""

import gzip
import io
import json
import tarfile

import pytest
from loopback import Reply
from samples import documents, run, tibetan, write

import xylograph
from xylograph import UserError

COMMIT = "a" * 40


def archive(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    return file.getvalue()


REPOSITORY = archive({f"books-{COMMIT}/README.md": "About", f"books-{COMMIT}/text/a.txt": tibetan(0)})


def collect(tmp_path, source, out="out"):
    xylograph.crawl(language="bo", source=source, out=tmp_path / out)
    return [each.text for each in documents(tmp_path / out)]


def test_a_pinned_repository_is_downloaded_once(tmp_path, serve):
    site = serve(
        {
            f"/lab/books/archive/{COMMIT}.tar.gz": Reply(status=302, headers={"Location": "/file"}),
            "/file": REPOSITORY,
        }
    )
    for out in ("one", "two"):
        assert collect(tmp_path, f"{site.url}/lab/books/tree/{COMMIT}/text", out) == [tibetan(0)]
    assert site.paths.count("/file") == 1


def test_a_download_comes_in_parts(tmp_path, serve):
    data = tibetan(0).encode()

    def in_parts(request):
        start = int(request.headers["Range"].removeprefix("bytes=").partition("-")[0])
        part = data[start : start + 200]
        return Reply(part, 206, {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"})

    assert collect(tmp_path, serve({"/a.txt": in_parts}).url + "/a.txt") == [tibetan(0)]


def test_local_copies_need_no_network(tmp_path, serve, monkeypatch):
    site = serve()
    address = f"{site.url}/lab/books/tree/{COMMIT}/text"
    monkeypatch.setenv("XYLOGRAPH_DATA", str(tmp_path / "data"))
    with pytest.raises(
        UserError, match=f"Get {site.url}/lab/books/archive.* put it at .*data/books/books-{COMMIT}.tar.gz"
    ):
        collect(tmp_path, address)
    write(tmp_path / f"data/books/books-{COMMIT}.tar.gz", REPOSITORY)
    assert (collect(tmp_path, address), site.requests) == ([tibetan(0)], [])


@pytest.mark.parametrize(
    ("path", "message"), [("/lab/books/tree/main", "not pinned"), ("/gone.txt", "HTTP 404")]
)
def test_addresses_that_give_nothing(tmp_path, serve, path, message):
    with pytest.raises(UserError, match=message):
        collect(tmp_path, serve().url + path)


def test_no_member_of_an_archive_is_written(tmp_path):
    file = write(
        tmp_path / "in/a.tar.gz", archive({"../up.txt": tibetan(0), str(tmp_path / "top.txt"): tibetan(1)})
    )
    assert len(collect(tmp_path, file)) == 2
    assert list(tmp_path.rglob("*.txt")) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: archive({"a.txt": " " * 70_000_000}), "more than 200 times"),
        (lambda: REPOSITORY[:-200], "damaged or cut short"),
    ],
)
def test_archives_that_are_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        collect(tmp_path, write(tmp_path / "a.tar.gz", content()))


def test_a_hub_data_set(tmp_path, serve, monkeypatch):
    data = "".join(json.dumps({"text": tibetan(seed)}) + "\n" for seed in range(3))
    entry = {"type": "file", "path": "train.jsonl", "size": len(data), "oid": COMMIT}

    def hub(request):
        path = request.path.partition("?")[0]
        if path.endswith(f"/resolve/{COMMIT}/train.jsonl"):
            return Reply(data, headers={"ETag": COMMIT, "X-Repo-Commit": COMMIT})
        if path.endswith(f"/tree/{COMMIT}"):
            return json.dumps([entry])
        if "/paths-info/" in path:
            return "[]"
        if path.startswith("/api/datasets/lab/texts") and "/tree/" not in path:
            return json.dumps({"id": "lab/texts", "sha": COMMIT, "siblings": [{"rfilename": "train.jsonl"}]})
        return Reply(status=404, headers={"X-Error-Code": "EntryNotFound"})

    site = serve()
    site.fallback = hub
    for name, value in {
        "HF_ENDPOINT": site.url,
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_DISABLE_XET": "1",
    }.items():
        monkeypatch.setenv(name, value)
    status, _, errors = run(
        "corpus", f"hf://datasets/lab/texts@{COMMIT}", "--language=bo", "--out", tmp_path / "out"
    )
    assert status == 0, errors
    assert [each.text for each in documents(tmp_path / "out")] == [tibetan(seed) for seed in range(3)]


def test_a_file_that_is_stored_packed_comes_whole(tmp_path, serve):
    packed = gzip.compress(tibetan(0, 3000).encode())

    def stored(request):
        part = {"Content-Range": f"bytes 0-999/{len(packed)}"} if "Range" in request.headers else {}
        return Reply(
            packed[: 1000 if part else None], 206 if part else 200, {"Content-Encoding": "gzip", **part}
        )

    assert collect(tmp_path, serve({"/a.txt": stored}).url + "/a.txt") == [tibetan(0, 3000)]
