"""The settings file with which another repository reads the user's settings, and has its own."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tutti.git.command import Git


class Setting(NamedTuple):
    """One of Git's settings, and where it comes from."""

    scope: str
    file: Path
    key: str
    value: str


_INCLUDE = re.compile(r"include(if\..*)?\.path")
_MOST_REMEMBERED = 64

_remembered: dict[object, tuple[dict[Path, bytes | None], list[Setting] | None]] = {}


def in_force(git: Git) -> list[Setting]:
    """Those that come from files, in the order in which Git reads them.

    Git is asked again only when one of the files that it would read has changed.
    """
    if not (git.store and git.is_the_users):
        return _ask(git)
    env = git.environment("config")
    key = (git.folder, git.store, *env.items())
    before, found = _remembered.get(key, ({}, None))
    now = {file: _content(file) for file in before or _usual_files(git.store, env)}
    if found is None or now != before:
        found = _ask(git)
        files = _usual_files(git.store, env) | {each.file for each in found}
        files |= {
            each.file.parent / os.path.expanduser(each.value)
            for each in found
            if _INCLUDE.fullmatch(each.key)
        }
        # A file that was not read beforehand may have changed since Git read it.
        lasts = files <= now.keys() and not any(map(_depends_on_more, found))
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[key] = {file: now.get(file) for file in files}, found if lasts else None
    return found


def _usual_files(common: Path, env: Mapping[str, str]) -> set[Path]:
    home = Path(env.get("HOME", "/"))
    return {
        Path(env.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")),
        Path(env.get("GIT_CONFIG_GLOBAL", home / ".gitconfig")),
        Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git/config"),
        common / "config",
    }


def _depends_on_more(setting: Setting) -> bool:
    by_prefix = bool(_INCLUDE.fullmatch(setting.key)) and setting.value.startswith("%")
    return by_prefix or setting.key.startswith(("includeif.onbranch", "extensions.worktreeconfig"))


def _content(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes()
    return None


def _ask(git: Git) -> list[Setting]:
    fields = git.records("config", "--list", "--show-scope", "--show-origin", "-z")
    return [
        Setting(scope, git.folder / origin.removeprefix("file:"), *entry.partition("\n")[::2])
        for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        if origin.startswith("file:")
    ]


def value(settings: Sequence[Setting], key: str) -> str:
    return next((each.value for each in reversed(settings) if each.key == key), "")


def borrowing(
    own: Git, theirs: Sequence[Setting], lender: Path, initial: bytes, hooks: Path
) -> bytes:
    """`lender` leads from the file to the user's Git folder. `initial` is from `git init`."""
    # An `includeIf` may give the user's folder an identity that it does not give ours.
    if any(each.key.startswith("includeif.") for each in theirs):
        seen = {each.file for each in in_force(own)}
    else:
        seen = {each.file for each in theirs if each.scope in ("system", "global")}
    files = [
        *(each.file for each in theirs if each.scope in ("system", "global")),
        lender / "config",
        *(each.file for each in theirs if each.scope == "worktree"),
    ]
    includes = [_entry("include.path", file) for file in dict.fromkeys(files) if file not in seen]
    overrides = [
        _entry("core.bare", "false"),
        _entry("core.sparseCheckout", "false"),
        # The sandbox hides the user's keys.
        _entry("commit.gpgSign", "false"),
        _entry("tag.gpgSign", "false"),
        _entry("lfs.storage", "lfs"),
    ]
    # Some installers of hooks refuse to work once this is set, so it is set only if it must be.
    if os.path.normpath(value(theirs, "core.hookspath")).startswith(("/", "~", "..", ".git/")):
        overrides.append(_entry("core.hooksPath", hooks))
    return b"".join([*includes, initial, *overrides])


def quoted(text: str) -> str:
    return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def _entry(key: str, value: str | Path) -> bytes:
    section, name = key.split(".")
    return os.fsencode(f"[{section}]\n\t{name} = {quoted(str(value))}\n")
