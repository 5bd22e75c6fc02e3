"""A stage's output folder: built aside, moved in whole, and skipped when nothing has changed."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from xylograph.runtime.addresses import without_secrets
from xylograph.runtime.errors import UserError
from xylograph.runtime.manifest import (
    FORMAT,
    MANIFEST,
    WORK,
    DamagedManifest,
    checksum,
    checksums,
    first_damage,
    read_manifest,
)
from xylograph.runtime.progress import log
from xylograph.runtime.textfile import read_json, write_json

LIBRARIES = [
    "xylograph",
    "torch",
    "transformers",
    "tokenizers",
    "deepspeed",
    "scikit-learn",
    "gensim",
    "scrapy",
]


def digest(paths: Iterable[Path]) -> str:
    """A hash of the files' contents, and of the names and contents of the files in folders."""
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            total.update(os.fsencode(file.relative_to(path).as_posix()))
            total.update(bytes.fromhex(checksum(file)))
    return total.hexdigest()


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def settings_digest(*parts: Any) -> str:
    """Blind to keys that are not set, so that a release with a new key redoes no work."""

    def given(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: given(item) for key, item in value.items() if item or type(item) in (int, float, str)
            }
        return list(map(given, value)) if isinstance(value, list | tuple) else value

    return digest_of(given(parts))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _versions() -> dict[str, str]:
    versions = {}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def _draft(folder: Path, manifest: Mapping[str, Any]) -> Path:
    return folder / WORK / f"draft-{manifest['fingerprint'][:16]}"


def _scratch(draft: Path) -> Path:
    return draft.with_name(f"{draft.name}-scratch")


def _deciding(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in ("out", "device")}


def _earlier(folder: Path) -> dict[str, Any] | None:
    """The manifest of the result that a run would replace. A damaged one does not stop that run."""
    try:
        return read_manifest(folder)
    except DamagedManifest:
        return None


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    def short(value: Any) -> str:
        text = json.dumps(value, ensure_ascii=False)
        return text if len(text) <= 60 else f"{text[:57]}..."

    settings, inputs = old.get("config", {}), old.get("inputs", {})
    return [
        f"{key} was {short(without_secrets(settings.get(key)))}"
        for key, value in new["config"].items()
        if settings_digest({key: without_secrets(settings.get(key))}) != settings_digest({key: value})
    ] or [f"{key} has changed" for key in inputs | new["inputs"] if inputs.get(key) != new["inputs"].get(key)]


def _move_in(folder: Path) -> None:
    """Put a finished draft in the earlier result's place. If this is cut short, it can be done again."""
    pending, replaced = folder / WORK / MANIFEST, folder / WORK / "replaced.json"
    if not pending.is_file():
        return
    manifest = read_json(pending)
    if _earlier(folder):
        (folder / MANIFEST).replace(replaced)
    for name in manifest["files"]:
        if (source := _draft(folder, manifest) / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            source.replace(folder / name)
    for name in set(read_json(replaced)["files"] if replaced.is_file() else []).difference(manifest["files"]):
        if (stale := folder / name).resolve().is_relative_to(folder.resolve()):
            stale.unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs(stale.parent)  # as far up as they are empty
    replaced.unlink(missing_ok=True)
    pending.replace(folder / MANIFEST)


class Artifact:
    """An output folder, held by this process. Get one from `claim`."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder = folder
        self.kind = kind
        self.previous = _earlier(folder)
        self._identity: dict[str, Any] = {}

    def _fingerprint(self, config: Mapping[str, Any], inputs: Mapping[str, str]) -> str:
        return settings_digest(self.kind, _deciding(config), inputs)

    def _drafts(self, config: Mapping[str, Any], inputs: Mapping[str, str]) -> list[Path]:
        """Where the draft of these is, and where it was in format 1, which named no Hub model's revision."""
        unpinned = {key: value.partition("@")[0] for key, value in inputs.items()}
        return [
            _draft(self.folder, {"fingerprint": self._fingerprint(config, each)})
            for each in (inputs, unpinned)
        ]

    def holds(self, config: Mapping[str, Any], inputs: Mapping[str, str]) -> bool:
        """Whether the folder has the result of these, finished or not. Asking changes nothing."""
        finished = self.previous and self.previous["fingerprint"] == self._fingerprint(config, inputs)
        return bool(finished) or any(_scratch(draft).is_dir() for draft in self._drafts(config, inputs))

    def is_current(self, config: Mapping[str, Any], inputs: Mapping[str, str]) -> bool:
        """Name what the result depends on, and learn whether the folder already holds that result."""
        fingerprint = self._fingerprint(config, inputs)
        shown = without_secrets({"config": _deciding(config), "inputs": dict(inputs)})
        self._identity = {"fingerprint": fingerprint, **shown}
        new, old = self._drafts(config, inputs)
        for source, target in ((old, new), (_scratch(old), _scratch(new))):
            if source.is_dir() and not target.exists():
                source.rename(target)
        if not (previous := self.previous):
            return False
        if previous["fingerprint"] != fingerprint:
            changes = _listed(_differences(previous, shown)) or "its settings differ"
            log.warning(
                "%s holds an earlier %s, which this run replaces: %s", self.folder, self.kind, changes
            )
            return False
        if damage := first_damage(self.folder, previous["files"], previous.get("checksums", {})):
            log.warning("%s, so the %s is made again", damage, self.kind)
            return False
        log.info("%s is up to date", self.folder)
        return True

    @property
    def draft(self) -> Path:
        """Where to build. It outlives an interruption, so the same command can take up what it holds."""
        path = _draft(self.folder, self._identity)
        path.mkdir(exist_ok=True)
        return path

    @property
    def scratch(self) -> Path:
        """Like `draft`, for work that is no part of the result."""
        path = _scratch(self.draft)
        path.mkdir(exist_ok=True)
        return path

    def discard(self) -> None:
        """Give up the draft, where the same command could never finish it."""
        for folder in (self.scratch, self.draft):
            _remove(folder)

    def others_holding(self, pattern: str) -> list[Path]:
        """What matches in the scratch folders of unfinished runs that had other settings."""
        found = (self.folder / WORK).glob(f"draft-*-scratch/{pattern}")
        return sorted(path for path in found if not path.is_relative_to(self.scratch))

    def finish(self, spare: Iterable[Path] = (), **facts: Any) -> None:
        """Replace the earlier result with the draft. Files that the user added stay.

        Other drafts go, but for those that `spare` lies in.
        """
        draft = self.draft
        files = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
        manifest = {"format": FORMAT, "kind": self.kind, **self._identity, "libraries": _versions()}
        # Whatever needs room comes before the earlier result is touched.
        for name in files:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        listing = {"files": files, "checksums": checksums(draft, files)}
        write_json(self.folder / WORK / MANIFEST, {**manifest, **facts, **listing})
        for name in files:
            if name.endswith(".safetensors"):  # that library lets only the owner read what it writes
                shutil.copymode(self.folder / WORK / MANIFEST, draft / name)
        _move_in(self.folder)
        if self.previous and (gone := sorted(set(self.previous["files"]).difference(files))):
            log.warning("removed with the earlier %s: %s", self.kind, _listed(gone))
        if "report.html" in files:
            log.info("the report is %s", self.folder / "report.html")
        spared = {path.relative_to(self.folder / WORK).parts[0] for path in spare}
        for leftover in (self.folder / WORK).glob("draft-*"):
            if not spared & {leftover.name, f"{leftover.name}-scratch"}:
                _remove(leftover)


@contextmanager
def claim(out: str | Path, kind: str) -> Iterator[Artifact]:
    """Hold `out` for one run. A run that fails before it builds anything leaves no trace."""
    folder = Path(out)
    existed = folder.exists()
    if existed and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    work = folder / WORK
    if existed and not work.is_dir() and not read_manifest(folder) and any(folder.iterdir()):
        raise UserError(
            f"{folder} holds files that xylograph did not write. Give --out a new or empty folder."
        )
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another run is writing to {folder}. Wait for it, or give --out another folder."
        ) from None
    try:
        _move_in(folder)
        if (manifest := _earlier(folder)) and manifest["kind"] != kind:
            raise UserError(f"{folder} holds a {manifest['kind']}, not a {kind}. Give --out another folder.")
        yield Artifact(folder, kind)
    except KeyboardInterrupt:
        _move_in(folder)
        raise
    finally:
        lock.release()
        if [path for path in folder.rglob("*") if path.is_file()] in ([], [work / "lock"]):
            _remove(work if existed else folder)
