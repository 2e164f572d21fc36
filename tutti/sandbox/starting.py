"""Starting programs under a policy. Whoever starts them stays outside, and out of their reach."""

import os
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

from tutti.sandbox import landlock, linux, seatbelt, view
from tutti.sandbox.policy import Policy

T = TypeVar("T")
ON_MACOS = sys.platform == "darwin"
WAY_AROUND = "To run jobs with all your rights, put `sandbox: {enabled: false}` in config.yaml."
IMPOSSIBLE = (
    "Tutti cannot make a sandbox on this machine. It needs macOS, or Linux 5.19 or later with "
    "Landlock turned on, or Linux 5.12 or later with user namespaces. A container must not block "
    f"both. {WAY_AROUND}"
)


def is_possible() -> bool:
    """The first call forks, so it is for a process without threads."""
    return any([can_guard_inside(), landlock.version()])


def can_guard_inside() -> bool:
    """Whether a folder can be writable while a path in it is not."""
    return os.path.exists(seatbelt.PROGRAM) if ON_MACOS else view.is_possible()


def confine_children(policy: Policy) -> None:
    """Every program that this process starts from now on.

    The agents' SDKs start theirs in ways of their own. This is the one place that all of them pass.
    """
    plain = subprocess.Popen.__init__
    enter = None if ON_MACOS else entrance(policy)

    def confined(process: Any, args: Sequence[str], *more: Any, **options: Any) -> None:
        argv = command(policy, args) if ON_MACOS else args
        options["preexec_fn"] = enter
        plain(process, argv, *more, **options)

    subprocess.Popen.__init__ = confined  # type: ignore[assignment, method-assign]


class Starter:
    """What starts confined programs from the daemon.

    The daemon's forks must run no Python. Landlock can confine a thread instead.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def start(self, argv: Sequence[str], popen: Callable[[Sequence[str]], T]) -> T:
        if ON_MACOS or not landlock.version():
            return popen(command(self.policy, argv))

        def confined(ruleset: int) -> T:
            linux.drop_privileges()
            landlock.restrict(ruleset)
            return popen(argv)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(confined, self._ruleset).result()

    @cached_property
    def _ruleset(self) -> int:
        ruleset = landlock.ruleset(self.policy, in_a_view=False)
        weakref.finalize(self, os.close, ruleset)
        return ruleset


def command(policy: Policy, argv: Sequence[str]) -> list[str]:
    """One that runs `argv` under the policy, whoever starts it."""
    if ON_MACOS:
        return [seatbelt.PROGRAM, "-p", seatbelt.profile(policy), *argv]
    return [sys.executable, "-E", "-P", "-m", __spec__.name, policy.encode(), *argv]


def entrance(policy: Policy) -> Callable[[], None]:
    """What a process calls to be confined, once it has no other thread."""
    if not is_possible():
        raise OSError(IMPOSSIBLE)
    has_view, version = view.is_possible(), landlock.version()
    mounts = view.mounts_for(policy, hide_sockets=version < landlock.SOCKETS)
    ruleset = landlock.ruleset(policy, has_view) if version else None

    def enter() -> None:
        if has_view:
            view.enter(mounts)
        linux.drop_privileges()
        if ruleset is not None:
            landlock.restrict(ruleset)

    return enter


if __name__ == "__main__":
    try:
        entrance(Policy.decode(sys.argv[1]))()
        os.execvp(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(str(error))
