"""The `xylograph` command. Each command's module is imported only when it is called."""

import os
import sys

from cyclopts import App, CycloptsError, Group, MissingArgumentError, Parameter, UnusedCliTokensError

from xylograph.runtime.errors import message_for
from xylograph.runtime.progress import show_logs
from xylograph.runtime.worker import collect_seldom, keep_freed_memory

# Under each heading, a command's summary and an example of its arguments.
HEADINGS = {
    "Use a model": {
        "predict": (
            "Punctuate, tag or classify texts and editions with a saved model.",
            "runs/starter/label/punctuate book.txt --then runs/starter/label/names --out book.docx",
        ),
        "restore": (
            "Propose readings for the gaps in a damaged text.",
            "runs/encoder stele.txt --format text",
        ),
        "embed": (
            "Write a vector for each text, from any encoder.",
            "runs/encoder lines.txt --out vectors.npy",
        ),
        "search": ("Find a phrase, or similar sentences, in a corpus.", "runs/corpus 天下為公 --format text"),
        "serve": ("Read, correct, search and translate in a browser.", "--port 8000"),
    },
    "Prepare text": {
        "profile": ("Draft a script profile from a sample of text.", "sample.txt --out mine.toml"),
        "init": ("Make a workspace for your own site or files.", "lab --language bo --texts my-texts"),
        "check": ("Say what a file holds, and what would go wrong.", "train.csv test.csv --language bo"),
        "crawl": (
            "Collect sites and public archives into a corpus.",
            "--language bo --url https://news.example.org/ --out runs/corpus",
        ),
        "corpus": ("Clean your own files into a corpus.", "my-texts --language bo --out runs/corpus"),
        "sections": ("Export a corpus's sections as a labelled set.", "runs/corpus --out topics.xlsx"),
    },
    "Train": {
        "tokenize": (
            "Build a tokenizer that AutoTokenizer loads.",
            "--language bo --corpus runs/corpus --out runs/tokenizer",
        ),
        "pretrain": (
            "Pretrain a BERT encoder under DeepSpeed.",
            "--language bo --corpus runs/corpus --minutes 20 --out runs/encoder",
        ),
        "classify": (
            "Train and compare classifiers.",
            "--language bo --train train.csv --test test.csv --out runs/topics",
        ),
        "label": (
            "Train and compare segmenters, taggers, name finders and punctuators.",
            "--language lzh --task pos --train tagged.txt --out runs/tagger",
        ),
        "translate": (
            "Train a translator on parallel text, or translate with one.",
            "--language lzh --target en --parallel pairs.xlsx --out runs/translator",
        ),
    },
    "Score and share": {
        "evaluate": ("Score a saved model, or any tool's predictions.", "runs/topics test.csv"),
        "reproduce": ("Make a study's runs, and write its tables.", "studies/tibetan.toml --out runs/study"),
        "publish": (
            "Send a model, tokenizer or corpus to the Hugging Face Hub.",
            "runs/topics my-lab/topics --dry-run",
        ),
    },
}
COMMANDS = {name: about for commands in HEADINGS.values() for name, about in commands.items()}


def _version() -> str:
    from importlib.metadata import version

    return version("xylograph")


app = App(
    name="xylograph",
    help="From raw pages to BERT and classifiers, for languages with little data.",
    help_format="plaintext",
    help_epilogue="`xylograph COMMAND --help` has the flags of a command, and an example.",
    version=_version,
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)
for place, (heading, commands) in enumerate(HEADINGS.items()):
    group = Group(heading, sort_key=place)
    for position, (name, (summary, example)) in enumerate(commands.items()):
        app.command(
            f"xylograph.cli.{name}:{name}",
            name=name,
            help=summary,
            help_epilogue=f"Example: xylograph {name} {example}",
            group=group,
            sort_key=position,
        )
app["--help"].group = app["--version"].group = Group("About", sort_key=len(HEADINGS))


def _misuse(error: CycloptsError) -> str:
    """What is wrong with the command line, and what to type instead."""
    name = next(iter(error.command_chain or []), "")
    if not name:
        return str(error)
    example = f"For example: xylograph {name} {COMMANDS[name][1]}"
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        return (
            f"`xylograph {name}` has no place for {error.unused_tokens[0]!r}. Put its flag before it, "
            f"or quotes around a value with spaces. {example}"
        )
    if isinstance(error, MissingArgumentError) and error.argument:
        lacks = "needs a value" if error.keyword else "is missing"
        return f"{error.keyword or error.argument.name} {lacks}. {example}"
    return str(error)


def main() -> int:
    show_logs()
    keep_freed_memory()
    collect_seldom()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(sys.argv[1:], exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `xylograph predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if not (message := _misuse(error) if isinstance(error, CycloptsError) else message_for(error)):
            raise
        print(f"error: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(
            "Interrupted. Earlier results are whole, and the same command goes on from here.", file=sys.stderr
        )
        return 130
    return 0
