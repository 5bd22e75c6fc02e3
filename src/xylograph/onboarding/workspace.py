"""Makes a workspace: the shipped recipes and Makefile, and recipes for the user's own site or files."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from xylograph.data.held import held_path
from xylograph.data.hub_rows import HUB
from xylograph.data.remote import is_address, locate
from xylograph.onboarding.settings import MULTILINGUAL, InitSettings
from xylograph.report.pages import write_page
from xylograph.runtime.errors import UserError
from xylograph.runtime.folders import encoder_place
from xylograph.runtime.recipe import resolve
from xylograph.runtime.textfile import whole_file
from xylograph.text.profile import PROFILES, WORKSPACE, Profile, load_profile, profile_path

RECIPE_FOLDERS = ("crawlers", "tokenization", "pretrain", "classify", "label")
OWN = "mine"
TEXTS, TRAIN, DATA = "texts", "labelled/train.csv", "data"


def _seen_from(folder: Path, source: str) -> str:
    """Recipes run in the workspace, and the user named the file from where they stood."""
    if is_address(source) or source.startswith(HUB):
        return source
    return (
        source if locate(source).is_absolute() else Path(os.path.relpath(source, folder.resolve())).as_posix()
    )


def _copy_profile(language: str, draft: Path) -> str:
    """Returns what recipes call it."""
    load_profile(language)
    path = profile_path(language)
    written = resolve(Profile, path)
    shutil.copyfile(path, draft / PROFILES / f"{path.stem}.toml")
    for table in (written.variants, written.forms, written.distinct, written.radicals):
        if isinstance(table, str):
            if Path(table).name != table:
                raise UserError(f"{path}: {table} is in another folder. Put it beside the profile.")
            shutil.copyfile(path.parent / table, draft / PROFILES / table)
    return path.stem


def _write_own_run(settings: InitSettings, language: str, folder: Path, draft: Path) -> None:
    def kept(source: str) -> str:
        """Data from memory must outlive the program."""
        if held_path(source) == Path(source):
            return _seen_from(folder, source)
        (draft / DATA).mkdir(exist_ok=True)
        shutil.copyfile(held_path(source), draft / DATA / source)
        return f"{DATA}/{source}"

    def seen(*sources: str | None) -> list[str]:
        return [kept(source) for source in sources if source]

    encoder = settings.encoder
    if encoder and Path(encoder_place(encoder)).is_dir():
        encoder = _seen_from(folder, encoder)
    facts = {
        "language": _copy_profile(language, draft),
        "url": settings.url,
        "texts": seen(*settings.texts) or [TEXTS] * (not settings.url),
        "train": seen(*settings.train) or [TRAIN],
        "dev": seen(settings.dev),
        "test": seen(settings.test),
        "encoder": encoder,
        "multilingual": MULTILINGUAL,
        "has_text": bool(settings.texts or settings.url),
    }
    for stage in RECIPE_FOLDERS:
        write_page(f"workspace/{stage}.toml", draft / stage / f"{OWN}.toml", **facts)
    for given, place in ((settings.texts or settings.url, Path(TEXTS)), (settings.train, Path(TRAIN).parent)):
        if not given:
            (draft / place).mkdir()


def _write_makefile(draft: Path, name: str) -> None:
    python = shlex.quote(sys.executable).replace("$", "$$").replace("#", r"\#")
    (draft / "Makefile").write_text(
        "# Where the command is not on the PATH, the Python that made this workspace runs it.\n"
        f"ifeq ($(shell command -v xylograph),)\nXYLOGRAPH ?= {python} -m xylograph\nendif\n\n"
        + (WORKSPACE / "Makefile").read_text(encoding="utf-8").replace("NAME = demo", f"NAME = {name}"),
        encoding="utf-8",
    )


def _stages(settings: InitSettings) -> list[str]:
    """What makes the first report. An encoder that knows the script needs no pretraining."""
    if not settings.encoder:
        return ["crawl", "pretrain", "classify"]
    return ["crawl", "classify"] if settings.texts or settings.url else ["classify"]


def _next_steps(folder: Path, settings: InitSettings) -> Iterator[str]:
    if settings.language and not (settings.texts or settings.url or settings.encoder):
        yield f"Put your texts in {folder / TEXTS}."
    if settings.language and not settings.train:
        yield f"Save your labelled rows as {folder / TRAIN}, or name them in classify/{OWN}.toml."
    if settings.language and not settings.encoder:
        rows = next((each for each in settings.train if held_path(each) == Path(each)), str(folder / TRAIN))
        check = shlex.join(
            ["xylograph", "check", rows, "--language", settings.language, "--encoder", MULTILINGUAL]
        )
        yield (
            "A multilingual encoder that knows your script is mostly better than a small one of your own. "
            f"To learn whether one does: {check}"
        )
    yield f"Run: cd {shlex.quote(str(folder))} && make {' '.join(_stages(settings))}"


def make_workspace(folder: Path, settings: InitSettings) -> list[str]:
    """Returns what to do next. Files that the folder holds are left alone."""
    if folder.is_file():
        raise UserError(f"{folder} is a file. Name a folder.")
    with TemporaryDirectory(prefix="xylograph-") as scratch:
        draft = Path(scratch)
        # The folders' READMEs link to a manual that a workspace lacks.
        skipped = shutil.ignore_patterns("README.md", "__pycache__")
        for stage in (*RECIPE_FOLDERS, "translate", "studies"):
            shutil.copytree(WORKSPACE / stage, draft / stage, ignore=skipped, copy_function=shutil.copyfile)
        if settings.language:
            _write_own_run(settings, settings.language, folder, draft)
        _write_makefile(draft, OWN if settings.language else "demo")
        write_page(
            "workspace/README.md", draft / "README.md", own=bool(settings.language), stages=_stages(settings)
        )
        files = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
        for name in files:
            if (folder / name).exists() and (folder / name).read_bytes() != (draft / name).read_bytes():
                raise UserError(f"{folder / name} exists, and would be overwritten. Name a new folder.")
        for path in [draft, *sorted(draft.rglob("*"))]:
            target = folder / path.relative_to(draft)
            if path.is_dir():
                target.mkdir(parents=True, exist_ok=True)
                continue
            with whole_file(target) as pending:
                shutil.copyfile(path, pending)
    return list(_next_steps(folder, settings))
