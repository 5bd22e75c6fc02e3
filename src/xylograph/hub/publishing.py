"""The `publish` command: gather the files, write the card, and send them."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xylograph.core.errors import UserError
from xylograph.core.textfile import read_json
from xylograph.hub.card import corpus_card, model_card
from xylograph.hub.settings import PublishSettings
from xylograph.hub.subject import Subject, subject_of
from xylograph.hub.upload import require_token, upload
from xylograph.models.saving import SPEC

_NAME = r"\w(?:[\w.-]{0,94}\w)?"


def _gather(subject: Subject, repository: str, licence: str, scratch: Path) -> dict[str, Path]:
    """Each file by its name in the repository."""
    own, stock = SPEC in subject.files, False
    if own and read_json(subject.folder / SPEC)["kind"] == "neural":
        from xylograph.hub.stock import write_stock

        stock = write_stock(subject.folder, scratch)
    if subject.kind == "corpus":
        card = corpus_card(subject, repository, licence)
    else:
        card = model_card(subject, repository, licence, stock or not own)
    (scratch / "README.md").write_text(card, encoding="utf-8")
    files = {file.name: file for file in scratch.iterdir()}
    return dict(
        sorted((files | {"model/" * stock + name: subject.folder / name for name in subject.files}).items())
    )


def publish_folder(path: Path, repository: str, settings: PublishSettings) -> dict[str, Any]:
    if not re.fullmatch(f"{_NAME}/{_NAME}", repository, re.ASCII) or re.search(r"--|\.\.", repository):
        raise UserError(
            f"{repository!r} is no name for the Hub. Write OWNER/NAME, in letters, digits, - _ and ."
        )
    subject = subject_of(path)
    if not settings.dry_run:
        require_token()
    with TemporaryDirectory(prefix="xylograph-") as scratch:
        files = _gather(subject, repository, settings.licence, Path(scratch))
        kind = "dataset" if subject.kind == "corpus" else "model"
        return {
            "kind": subject.kind,
            "public": settings.public,
            "files": {name: file.stat().st_size for name, file in files.items()},
            "card": files["README.md"].read_text(encoding="utf-8"),
            "url": None if settings.dry_run else upload(files, repository, kind, settings.public),
        }
