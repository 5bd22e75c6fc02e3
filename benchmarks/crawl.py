"""A loopback site with planted trouble: crawled through a kill, then timed beside a bare Scrapy spider.

Usage: crawl.py [PAGES]
"""

import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import XYLOGRAPH

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import Reply, Site, in_turn, page
from samples import documents, tibetan

PER_LIST = 50
RULE = [
    "--articles",
    r"/news/(?P<year>\d+)-(?P<month>\d+)-(?P<day>\d+)/",
    "--title",
    "h1",
    "--body",
    "article p",
]
BARE_SPIDER = """
import sys, scrapy, scrapy.crawler
class Bare(scrapy.Spider):
    name = "bare"
    start_urls = sys.stdin.read().split()
    def parse(self, response): pass
settings = dict(LOG_LEVEL="ERROR", CONCURRENT_REQUESTS_PER_DOMAIN=16, DOWNLOAD_DELAY=0, EXTENSIONS_BASE={})
process = scrapy.crawler.AsyncCrawlerProcess(settings)
process.crawl(Bare)
process.start()
"""


def build(count):
    """The pages, and the number of each article's original. One in ten is a copy or a near copy."""
    pages, originals = {"/robots.txt": "User-agent: *\nDisallow: /private/"}, {}
    for number in range(count):
        original = number - 5 if number % 10 == 9 else number
        text = "\n".join(tibetan(f"{original} {part}", 60) for part in range(5))
        text += f"\n{tibetan(number, 10)}" if number % 20 == 19 else ""
        path = f"/news/2024-03-05/{number}"
        links = [
            "/",
            f"/private/{number % 500}",
            *(f"/news/2024-03-05/{(number + step) % count}" for step in (1, 7)),
        ]
        pages[path], originals[path] = page(*links, title=tibetan(original, 8), text=text).encode(), original
    paths = list(originals)
    for start in range(0, count, PER_LIST):
        onward = [f"/list/{start + PER_LIST}"] if start + PER_LIST < count else []
        pages[f"/list/{start}"] = page(*paths[start : start + PER_LIST], *onward)
    return {**pages, "/": page("/list/0")}, originals


def command(site, out):
    return [XYLOGRAPH, "crawl", "--url", site.url, "--language", "bo", "--delay", "0", *RULE, "--out", out]


def survive(pages, originals, out):
    site = Site(pages)
    for number, path in enumerate(originals):
        if number % 100 == 50:
            site.pages[path] = in_turn(Reply(status=500), pages[path])
        elif number % 2000 == 3:
            site.pages[path] = in_turn(Reply(status=429, headers={"Retry-After": "1"}), pages[path])
    with subprocess.Popen(command(site, out)) as process:
        while len(site.requests) < len(pages) / 2 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    subprocess.run(command(site, out), check=True)
    stored = Counter(originals[each.url.removeprefix(site.url)] for each in documents(Path(out)))
    faults = {
        "articles lost": len(set(originals.values()) - stored.keys()),
        "stored twice": stored.total() - len(stored),
        "forbidden requests": sum(path.startswith("/private/") for path in site.paths),
    }
    print(f"{len(stored):,} distinct articles from {len(site.requests):,} requests, through a kill: {faults}")
    return not any(faults.values())


def race(pages, out):
    site = Site(pages)
    addresses = "\n".join(site.url + path for path in pages)
    for name, arguments in {
        "bare Scrapy": [sys.executable, "-c", BARE_SPIDER],
        "xylograph": command(site, out),
    }.items():
        site.requests.clear()
        began = time.monotonic()
        subprocess.run(arguments, input=addresses, text=True, check=True)
        whole, fetching = time.monotonic() - began, site.requests[-1].time - site.requests[0].time
        assert set(site.paths) >= pages.keys()
        print(f"{name}: {len(pages) / fetching:.0f} pages/s fetching, {len(pages) / whole:.0f} in all")


if __name__ == "__main__":
    pages, originals = build(int(sys.argv[1]) if sys.argv[1:] else 20_000)
    with TemporaryDirectory() as folder:
        whole = survive(pages, originals, f"{folder}/killed")
        race(pages, f"{folder}/timed")
    sys.exit(not whole)
