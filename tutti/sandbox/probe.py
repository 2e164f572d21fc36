"""Proves the sandbox on this machine, by having a confined program try what it must not do."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tutti.config.settings import Sandbox
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.sandbox import landlock, starting
from tutti.sandbox.policy import DEVICES, Policy

_TRIES = "echo > open/file; cat hidden; echo changed > guarded; chmod 600 guarded"
_VIEW_FIX = "Allow user namespaces to close that, as docs/trust.md says."


class SandboxState(Model):
    """Whether the sandbox works on this machine, and what it cannot do here."""

    confined: bool
    works: bool
    """False if the sandbox is wanted and cannot be made, so that work is refused."""
    summary: str
    gaps: list[str] = []
    """What this machine's sandbox does not guard."""


def state_of(settings: Sandbox) -> SandboxState:
    if not settings.enabled:
        summary = "Not confined: agents, setup and checks have all your rights (sandbox.enabled)."
        return SandboxState(confined=False, works=True, summary=summary)
    try:
        gaps = _prove()
    except Refusal as refusal:
        return SandboxState(confined=False, works=False, summary=refusal.message)
    summary = "Confined: agents, setup and checks run in a sandbox, and write only their own work."
    return SandboxState(confined=True, works=True, summary=summary, gaps=gaps)


def require(settings: Sandbox) -> None:
    if settings.enabled:
        _prove()


@cache
def _prove() -> list[str]:
    """Gives the gaps."""
    with TemporaryDirectory(prefix="tutti-") as name:
        folder = Path(name).resolve()
        (folder / "open").mkdir()
        for file in (hidden := folder / "hidden", guarded := folder / "guarded"):
            file.write_text("original")
            file.chmod(0o644)
        policy = Policy()
        policy.set("none", [hidden])
        policy.set("write", [folder / "open", DEVICES / "null"])
        try:
            argv = starting.command(policy, ["/bin/sh", "-c", _TRIES])
            tried = subprocess.run(
                argv, cwd=folder, capture_output=True, errors="replace", timeout=60
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _no_sandbox(str(error)) from None
        if not (folder / "open" / "file").exists():
            raise _no_sandbox(tried.stderr)
        if tried.stdout or guarded.read_text() != "original":
            raise _no_sandbox("It let a program through")
        return _gaps(has_view=guarded.stat().st_mode & 0o777 == 0o644)


def _gaps(has_view: bool) -> list[str]:
    if sys.platform != "linux":
        return []
    version = landlock.version()
    gaps = {
        "Jobs can change the mode and owner of your files, and work in place can write its "
        f"`.git`. {_VIEW_FIX}": not has_view,
        f"Jobs can empty your files. {_VIEW_FIX}": not has_view and version < landlock.TRUNCATING,
        "Jobs can call local sockets, such as Docker's or D-Bus, and so get out. "
        f"{_VIEW_FIX}": not has_view and version < landlock.SOCKETS,
        "Jobs can signal your other processes, and call abstract sockets. Linux 6.12 with "
        "Landlock closes that.": version < landlock.SIGNALS,
    }
    return [gap for gap, is_open in gaps.items() if is_open]


def _no_sandbox(cause: str) -> Refusal:
    if starting.IMPOSSIBLE in cause:
        return Refusal("sandbox_unavailable", starting.IMPOSSIBLE)
    said = cause.strip().splitlines()[-1].rstrip(".") if cause.strip() else "It ended in silence"
    return Refusal(
        "sandbox_unavailable", f"The sandbox failed a trial: {said}. {starting.WAY_AROUND}"
    )
