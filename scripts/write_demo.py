"""Writes the demo's news site and labelled headlines. Run it from the repository's root.

The phrases are model-written, and each label is the topic that its sentence was composed from.
"""

import random
import shutil
from itertools import product
from pathlib import Path

SITE, TABLES = Path("crawlers/demo"), Path("classify/demo")
TIMES = ["དེ་རིང", "ཁ་སང", "ད་ལོ", "ན་ནིང", "ཟླ་སྔོན་མ", "ཉེ་ལམ", "དཔྱིད་ཀ", "དབྱར་ཁ", "སྟོན་ཁ", "དགུན་ཁ"]
PLACES = ["ལྷ་ས་རུ", "གཞིས་ཀ་རྩེ་རུ", "ཆབ་མདོ་རུ", "ནག་ཆུ་རུ", "སྡེ་དགེ་རུ", "ཡུལ་ཤུལ་དུ", "རེབ་གོང་དུ", "ལི་ཐང་དུ"]
ANYONE = ["གཞོན་ནུ་ཚོས", "ཡུལ་མི་ཚོས", "བུད་མེད་ཚོས", "ལས་བྱེད་པ་ཚོས"]
ANYTHING = ["ཚོགས་འདུ་ཞིག་འཚོགས", "འཆར་གཞི་གསར་པ་བཟོས", "ཉམས་མྱོང་བརྗེ་རེས་བྱས", "བྱ་དགའ་བླངས"]
# Who acts, and what they do.
TOPICS = {
    "education": (
        ["དགེ་རྒན་ཚོས", "སློབ་མ་ཚོས", "སློབ་གཙོས", "ཞིབ་འཇུག་པས", "སློབ་གྲྭ་ཆེན་མོས"],
        ["ཡིག་རྒྱུགས་བཏང", "སློབ་དེབ་གསར་པ་བསྒྲིགས", "རྩིས་རིག་སྦྱངས", "དཔེ་མཛོད་ཁང་བཙུགས", "སུམ་རྟགས་བསླབས", "རྩོམ་ཡིག་བྲིས"],
    ),
    "farming": (
        ["ཞིང་པ་ཚོས", "འབྲོག་པ་ཚོས", "ལུག་རྫིས", "ཞིང་ལས་ཁང་གིས", "ནོར་རྫིས"],
        ["ནས་དང་གྲོ་བཏབ", "སྟོན་ཐོག་བསྡུས", "གཡག་དང་ལུག་འཚོས", "ཞིང་ཁར་ཆུ་བཏང", "འབྲི་བཞོས", "རྩྭ་ཐང་སྲུང་སྐྱོབ་བྱས"],
    ),
    "health": (
        ["སྨན་པ་ཚོས", "ནད་གཡོག་མས", "སྨན་ཁང་གིས", "སྨན་རྩིས་ཁང་གིས", "འཕྲོད་བསྟེན་ཁང་གིས"],
        ["ནད་པར་རྩ་བལྟས", "སྔོན་འགོག་སྨན་ཁབ་བརྒྱབ", "སྨན་རྩྭ་བཏུས", "ཆམ་ནད་བཅོས", "ཁྲག་ཤེད་བརྟགས", "རིལ་བུ་སྦྱར"],
    ),
    "sport": (
        ["ལུས་རྩལ་པ་ཚོས", "རྐང་རྩེད་རུ་ཁག་གིས", "རྟ་པ་ཚོས", "རི་འཛེགས་པས", "མདའ་པ་ཚོས"],
        ["འགྲན་བསྡུར་བྱས", "གསེར་གྱི་རྟགས་མ་བླངས", "སྤོ་ལོ་རྩེས", "རྟ་རྒྱུག་བྱས", "འབེན་ལ་མདའ་འཕངས", "ཐག་པ་འཐེན"],
    ),
}
ARTICLES, SENTENCES = 10, 12
SPLITS = {"train": 60, "dev": 15, "test": 15}


def sentences(topic, rng):
    """Each once, so that no headline is also in an article. Some say nothing of their topic."""
    people, deeds = TOPICS[topic]
    parts = list(product(TIMES, PLACES, people + ANYONE, deeds + ANYTHING))
    rng.shuffle(parts)
    return ("་".join(part) + ("་།" if part[-1].endswith("ང") else "།") for part in parts)


def page(title, body):
    menu = " ".join(f'<a href="/{topic}/">{topic}</a>' for topic in TOPICS)
    return (
        f'<!doctype html>\n<html lang="bo"><meta charset="utf-8"><title>{title}</title>\n<nav>{menu}</nav>\n'
        f"<h1>{title}</h1>\n{body}\n<footer>Model-written, and not real news.</footer></html>\n"
    )


def main():
    rng = random.Random(0)
    rows = {split: [] for split in SPLITS}
    shutil.rmtree(SITE, ignore_errors=True)
    for topic in TOPICS:
        (SITE / topic).mkdir(parents=True)
        supply, links = sentences(topic, rng), []
        for day in range(1, ARTICLES + 1):
            name, title = f"2024-03-{day:02d}.html", next(supply)
            text = "\n".join(
                f"<p>{' '.join(next(supply) for _ in range(3))}</p>" for _ in range(SENTENCES // 3)
            )
            (SITE / topic / name).write_text(page(title, f"<article>\n{text}\n</article>"), encoding="utf-8")
            links.append(f'<li><a href="{name}">{title}</a></li>')
        (SITE / topic / "index.html").write_text(
            page(topic, "\n".join(["<ul>", *links, "</ul>"])), encoding="utf-8"
        )
        for split, size in SPLITS.items():
            rows[split] += [f"{topic}\t{next(supply)}\n" for _ in range(size)]
    (SITE / "index.html").write_text(page("གསར་འགྱུར།", '<a href="/drafts/">drafts</a>'), encoding="utf-8")
    (SITE / "robots.txt").write_text("User-agent: *\nDisallow: /drafts/\n")
    TABLES.mkdir(exist_ok=True)
    for split, lines in rows.items():
        rng.shuffle(lines)
        (TABLES / f"{split}.tsv").write_text("label\ttext\n" + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
