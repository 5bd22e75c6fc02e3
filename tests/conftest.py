import shutil
from functools import cache

import pytest
import toy
from hypothesis import settings
from loopback import Site
from samples import han, labelled, write, write_rows
from workbench import Server

import xylograph

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_outside_data(monkeypatch, tmp_path):
    monkeypatch.delenv("XYLOGRAPH_DATA", raising=False)
    monkeypatch.setenv("XYLOGRAPH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def serve():
    sites = []

    def start(*arguments, **keys):
        sites.append(Site(*arguments, **keys))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    sizes = {"train": 40, "dev": 12, "test": 12}
    return {
        split: write_rows(folder / f"{split}.tsv", labelled(split, size)) for split, size in sizes.items()
    }


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tables):
    out = tmp_path_factory.mktemp("linear")
    xylograph.classify(language="bo", **tables, model="linear", out=out)
    return out


@pytest.fixture(scope="session")
def text_file(tmp_path_factory):
    texts = [text for _, text in labelled("corpus", 300)]
    return write(tmp_path_factory.mktemp("text") / "corpus.txt", "\n\n".join(texts))


@pytest.fixture(scope="session")
def pretraining(text_file):
    return {"language": "bo", "corpus": text_file, "size": "tiny", "steps": 60, "batch": 8, "length": 32}


@pytest.fixture(scope="session")
def encoder(tmp_path_factory, pretraining):
    out = tmp_path_factory.mktemp("encoder")
    xylograph.pretrain(**pretraining, out=out)
    return out


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("install Chromium to test the reports")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture(scope="session")
def annotated(tmp_path_factory):
    """Files of word/tag lines, by language and split."""
    folder, sizes = tmp_path_factory.mktemp("annotated"), {"train": 200, "dev": 30, "test": 30}
    return {
        language: {
            split: write(folder / f"{language}-{split}.txt", toy.tagged(toy.sentences(language, split, size)))
            for split, size in sizes.items()
        }
        for language in ("lzh", "bo")
    }


@pytest.fixture(scope="session")
def crf(tmp_path_factory, annotated):
    """The folder of a CRF for a language and a task, trained when it is first asked for."""

    @cache
    def trained(language, task):
        out = tmp_path_factory.mktemp(f"{language}-{task}")
        entities = {"entities": "n.prop"} if language == "bo" else {}
        xylograph.label(language=language, task=task, **annotated[language], **entities, model="crf", out=out)
        return out

    return trained


@pytest.fixture(scope="session")
def parallel(tmp_path_factory):
    """Six books, as folders of line-aligned files."""
    folder = tmp_path_factory.mktemp("parallel")
    for book in range(6):
        rows = toy.sentences("lzh", f"book {book}", 60)
        for name, spelled in {"source": toy.text_of, "target": toy.translated}.items():
            write(folder / f"book-{book}/chapter/{name}.txt", "\n".join(map(spelled, rows)))
    return folder


@pytest.fixture(scope="session")
def translator(tmp_path_factory, parallel):
    out = tmp_path_factory.mktemp("translator")
    xylograph.translate(language="lzh", target="zh", parallel=parallel, epochs=5, out=out)
    return out


@pytest.fixture(scope="session")
def workbench(tmp_path_factory, crf, trained, encoder, translator):
    folder = tmp_path_factory.mktemp("workspace")
    runs = {task: crf("lzh", task) for task in ("pos", "ner", "punctuate", "segment")}
    for name, run in {**runs, "topics": trained, "encoder": encoder, "translator": translator}.items():
        shutil.copytree(run, folder / "runs" / name)
    write(
        folder / "texts/analects.txt",
        "子曰：「學而時習之，不亦說乎？」<img src=x onerror=alert(1)>" + han(0, 200),
    )
    xylograph.corpus(folder / "texts", language="lzh", licence="CC0", out=folder / "runs/corpus")
    yield (server := Server(folder))
    server.kill()
