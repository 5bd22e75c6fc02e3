"""Clean, deduplicate and tokenize a tenth of the Kangyur, and then all of it."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import XYLOGRAPH, measure

RECIPE = Path("crawlers/kangyur.toml").read_text(encoding="utf-8")


def cost(name, recipe):
    with TemporaryDirectory() as folder:
        Path(folder, "recipe.toml").write_text(recipe, encoding="utf-8")
        corpus = f"{folder}/corpus"
        cleaning = measure(XYLOGRAPH, "crawl", f"{folder}/recipe.toml", "--out", corpus)
        tokenizing = measure(
            XYLOGRAPH, "tokenize", "--language=bo", "--corpus", corpus, "--out", f"{folder}/tokenizer"
        )
        syllables = json.loads(Path(corpus, "metrics.json").read_text())["units"]
    seconds, memory = cleaning[0] + tokenizing[0], max(cleaning[1], tokenizing[1])
    print(f"{name}: {syllables:,} syllables, {cleaning[0]:.0f} + {tokenizing[0]:.0f} s, {memory:.2f} GB")
    return syllables, seconds


if __name__ == "__main__":
    few, quick = cost("every tenth volume", RECIPE + 'include = "??5_*"\n')
    many, slow = cost("all", RECIPE)
    each = (slow - quick) / (many - few)
    print(
        f"{quick - few * each:.0f} s + {1e6 * each:.1f} s a million: {1e9 * each / 3600:.1f} hours a billion"
    )
