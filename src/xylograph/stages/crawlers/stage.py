"""Crawl the sites, read the sources, clean it all and write a corpus."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from xylograph.core.artifact import Artifact, claim, digest, digest_of
from xylograph.core.corpus import DATA, Document, write_documents
from xylograph.core.errors import UserError
from xylograph.core.profile import load_profile
from xylograph.core.progress import log
from xylograph.core.script import Script
from xylograph.core.textfile import read_json, write_json
from xylograph.report.pages import write_page
from xylograph.stages.crawlers.articles import site_entries
from xylograph.stages.crawlers.boilerplate import without_boilerplate
from xylograph.stages.crawlers.cleaning import Cleaner
from xylograph.stages.crawlers.config import CrawlConfig
from xylograph.stages.crawlers.exclusion import Exclusion
from xylograph.stages.crawlers.formats.plain import HUB
from xylograph.stages.crawlers.frontier import Frontier
from xylograph.stages.crawlers.ledger import REASONS, TRIMS, Ledger
from xylograph.stages.crawlers.site import crawl_sites, sites_of, store_of
from xylograph.stages.crawlers.sources import source_digest, source_entries, source_name

# How a crawl behaves, which has no bearing on what its pages make.
MANNER = {"refresh", "contact", "delay", "sample"}
WORTH_A_WARNING = [
    "failed",
    "page-limit",
    "too-deep",
    "endless",
    "too-large",
    "unreadable",
    "wylie",
    "legacy-font",
]


class _Job:
    def __init__(self, config: CrawlConfig) -> None:
        self.config = config
        self.script = Script(load_profile(config.language))
        self.sites = sites_of(config)
        if not self.sites and not config.source:
            raise UserError("There is nothing to collect. Give a recipe, --url, or files to read.")
        paths = [*(source.path for source in config.source), *config.exclude]
        self.inputs = {
            f"file {number}": source_digest(path, config.contact) for number, path in enumerate(paths)
        }
        self.inputs["profile"] = self.script.profile.digest()
        if config.refresh and any(path.startswith(HUB) for path in paths):
            self.inputs["refreshed"] = uuid4().hex
        self.exclusion = Exclusion(config.exclude, self.script)

    def crawl(self, out: Path) -> None:
        crawl_sites(self.sites, out)
        for site in self.sites:
            frontier = Frontier(store_of(site, out))
            self.inputs[site.host] = digest_of([frontier.digest(), site.model_dump(exclude={"out", *MANNER})])
            frontier.close()

    def documents(self, out: Path, ledger: Ledger) -> Iterator[Document]:
        cleaner = Cleaner(self.config, self.script, self.exclusion, ledger)
        for source in self.config.sources():
            yield from cleaner.clean(source_name(source), source_entries(source, self.script))
        for site in self.sites:
            before = ledger.outcomes["kept"]
            yield from cleaner.clean(site.host, without_boilerplate(site_entries(site, store_of(site, out))))
            if before == ledger.outcomes["kept"] > 0:
                log.warning("%s gave no documents; the ledger says why", site.host)
        if not ledger.outcomes["kept"]:
            raise UserError(f"No text was kept: {ledger.why_empty()}.")

    def build(self, artifact: Artifact) -> None:
        draft, profile = artifact.draft, self.script.profile
        with (draft / "ledger.jsonl").open("w", encoding="utf-8") as file:
            ledger = Ledger(file)
            write_documents(self.documents(artifact.folder, ledger), draft)
        summary = ledger.summary()
        write_json(draft / "metrics.json", summary)
        facts = {
            "profile": profile,
            "summary": summary,
            "samples": ledger.samples,
            "reasons": REASONS,
            "trims": TRIMS,
        }
        write_page("corpus.html", draft / "report.html", **facts)
        write_page("corpus-card.md", draft / "README.md", data_hash=digest([draft / DATA]), **facts)
        artifact.finish()
        for reason in WORTH_A_WARNING:
            if count := ledger.outcomes[reason]:
                log.warning("%d %s: %s", count, reason, REASONS[reason])


def run(config: CrawlConfig) -> dict[str, Any]:
    """Returns the ledger's summary or, with `sample`, only that many documents."""
    if not config.out and not config.sample:
        raise UserError("--out is missing. Name the corpus folder to write.")
    for source in config.source:
        if config.out and Path(config.out).resolve().is_relative_to(Path(source.path).resolve()):
            raise UserError(
                f"{config.out} lies inside {source.path}, which is read. Give --out another folder."
            )
    job = _Job(config)
    if config.sample:
        with (
            TemporaryDirectory(prefix="xylograph-") as scratch,
            Path(os.devnull).open("w", encoding="utf-8") as sink,
        ):
            job.crawl(Path(scratch))
            documents = islice(job.documents(Path(scratch), ledger := Ledger(sink)), config.sample)
            sample = [vars(document) for document in documents]
        for note, count in ledger.notes.items():
            log.warning("%d times, %s", count, note)
        return {"sample": sample}
    with claim(config.out or "", "corpus") as artifact:
        job.crawl(artifact.folder)
        if not artifact.is_current(config.model_dump(exclude=MANNER), job.inputs):
            job.build(artifact)
        return read_json(artifact.folder / "metrics.json")
