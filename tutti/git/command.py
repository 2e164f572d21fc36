"""Running Git unattended: no hook, prompt or stray variable has a say."""

import errno
import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Self

from tutti.config.variables import BASICS, TO_START, are_shared, only, without
from tutti.sandbox.starting import Starter

OLDEST_VERSION = (2, 38)
TIMEOUT_SECONDS = 30 * 60
LONGEST_COMPLAINT = 2000

# Other GIT_ variables would aim Git at another repository, or change what it prints.
_INHERITED = re.compile(
    r"(?!GIT_)|GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_)|SSH|SSL|PROXY|HTTP"
    r"|EXEC_PATH|ALLOW_PROTOCOL|CEILING_DIRECTORIES|(AUTHOR|COMMITTER)_(NAME|EMAIL))"
)
_REMOTE_COMMANDS = ("clone", "fetch", "lfs", "ls-remote", "push", "submodule")
_LOCAL = f"{BASICS}|{TO_START}|GIT_(SSH|SSL).*|GIT_EXEC_PATH"
"""Even a checkout may download, for LFS or in a partial clone."""
_IDENTITY_AND_SETTINGS = "EMAIL|GIT_(AUTHOR|COMMITTER|CONFIG)_.+"
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` would rewrite the user's index
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "core.splitIndex": "false",
    "core.safecrlf": "false",
    "core.quotePath": "false",
    # The database will point at these commits, so they must survive a power cut as it does.
    "core.fsync": "committed,reference",
    "core.fsyncMethod": "batch",
    "rerere.enabled": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "i18n.commitEncoding": "UTF-8",
}


class GitError(Exception):
    """Git could not do something. The message is for people."""


class UnfitArgument(GitError):
    """Someone's text is at fault, and not Git."""


@dataclass(frozen=True)
class Git:
    """Where and how to run Git."""

    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)
    lock: int | None = None
    """The repository's lock, if held. Git inherits it, so it stays held if the daemon dies."""
    sandbox: Starter | None = None
    """For where a job has been, whose submodules and scripts could have Git run anything."""
    store: Path | None = None
    """The folder that holds its refs and objects, where that is known."""

    @property
    def is_the_users(self) -> bool:
        return bool(self.store) and "GIT_COMMON_DIR" not in self.env and not self.sandbox

    @property
    def git_folder(self) -> Path:
        """For a `Git` that was told which."""
        return Path(self.env["GIT_DIR"])

    def at(self, folder: Path, store: Path | None = None) -> Self:
        """The same lock and sandbox, for whichever repository is in another folder."""
        return replace(self, folder=folder, env={}, store=store)

    def using(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    def configured(self, settings: Mapping[str, str]) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def __call__(self, *args: str, stdin: bytes = b"") -> str:
        """The output of a command that must succeed."""
        return self.run(*args, stdin=stdin)[1]

    def ask(self, *args: str) -> str | None:
        """The output of a command whose exit status 1 means no."""
        status, output = self.run(*args, allowed=(0, 1))
        return None if status else output

    def records(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return split(self(*args))

    def feed(self, *args: str, records: Iterable[str]) -> None:
        """Run a command that was given `-z --stdin`, if there is anything for it."""
        if stdin := b"".join(os.fsencode(record) + b"\0" for record in records):
            self(*args, stdin=stdin)

    def path(self, *query: str) -> Path:
        return Path(self("rev-parse", "--path-format=absolute", *query))

    def run(
        self, *args: str, stdin: bytes = b"", allowed: Collection[int] = (0,)
    ) -> tuple[int, str]:
        # With files for pipes, Git can finish after the daemon dies, and a helper that Git
        # leaves behind cannot keep us reading.
        with TemporaryFile() as source, TemporaryFile() as output, TemporaryFile() as errors:
            source.write(stdin)
            source.seek(0)
            status = _wait(self._start(args, source, output, errors))
            if status is None:
                raise GitError(f"`git {args[0]}` took over {TIMEOUT_SECONDS // 60} minutes.")
            if status not in allowed:
                raise self._failure(args, status, errors)
            output.seek(0)
            return status, os.fsdecode(output.read()).removesuffix("\n")

    def first_bytes(self, *args: str, count: int) -> bytes:
        """The start of a command's output, however much more there is."""
        with (
            TemporaryFile() as errors,
            self._start(args, subprocess.DEVNULL, subprocess.PIPE, errors) as process,
        ):
            assert process.stdout
            output = process.stdout.read(count)
            if len(output) == count:
                process.kill()
            elif status := process.wait():
                raise self._failure(args, status, errors)
            return output

    def pour(self, *args: str, into: IO[bytes]) -> None:
        """Have a command write its output straight into a file, whose reader may leave early."""
        with TemporaryFile() as errors:
            status = self._start(args, subprocess.DEVNULL, into, errors).wait()
            if status not in (0, -signal.SIGPIPE):
                raise self._failure(args, status, errors)

    def _start(
        self,
        args: tuple[str, ...],
        stdin: IO[bytes] | int,
        stdout: IO[bytes] | int,
        stderr: IO[bytes],
    ) -> subprocess.Popen[bytes]:
        def popen(argv: Sequence[str]) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                argv,
                cwd=self.folder,
                env=self.environment(args[0]),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=() if self.lock is None else (self.lock,),
                start_new_session=True,  # no terminal to prompt on
            )

        try:
            argv = ["git", *args]
            return self.sandbox.start(argv, popen) if self.sandbox else popen(argv)
        except (OSError, ValueError) as error:
            if isinstance(error, ValueError) or error.errno == errno.E2BIG:
                advice = "A ref or path is too long for Git, or holds a NUL character. Correct it."
                raise UnfitArgument(advice) from None
            if not self.folder.is_dir():
                message = f"The folder {self.folder} is gone. Restore it, or use another."
            elif isinstance(error, FileNotFoundError):
                message = "Git is not installed, or not on PATH. Install Git 2.38 or later."
            else:
                message = f"`git {args[0]}` could not start: {error}"
            raise GitError(readable(message)) from None

    def environment(self, command: str) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if _INHERITED.match(name)}
        if not are_shared():
            # They may be another project's. Only a credential helper could need any of them.
            is_remote = command in _REMOTE_COMMANDS and not self.sandbox
            env = without(_IDENTITY_AND_SETTINGS, env) if is_remote else only(_LOCAL, env)
        if self.sandbox:
            env = {name: env[name] for name in env.keys() - self.sandbox.policy.withheld}
        count = int(env.get("GIT_CONFIG_COUNT") or 0)
        for key, value in {**_SETTINGS, **self.settings}.items():
            env |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        return {**env, "GIT_CONFIG_COUNT": str(count), **_ENVIRONMENT, **self.env}

    def _failure(self, args: tuple[str, ...], status: int, errors: IO[bytes]) -> GitError:
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - LONGEST_COMPLAINT))
        complaint = os.fsdecode(errors.read()).strip() or f"exit status {status}"
        if _ran_out_of_room(self.folder, status, complaint):
            # In the system's words too, by which others know an error that passes.
            cause = f"The disk is full ({os.strerror(errno.ENOSPC)}). Free some disk space."
            complaint = f"{cause} Git said: {complaint.splitlines()[-1]}"
        return GitError(readable(f"`git {args[0]}` failed in {self.folder}: {complaint}"))


def _ran_out_of_room(folder: Path, status: int, complaint: str) -> bool:
    """Git gives no cause when it cannot write a file's content, and may then free what it wrote."""
    if status == -signal.SIGXFSZ or re.search("(?m)^error: unable to write file ", complaint):
        return True
    with suppress(OSError):
        could_not_write = re.search("unable to|cannot|could not|^exit status", complaint)
        free = min(shutil.disk_usage(each).free for each in (folder, gettempdir()))
        return bool(could_not_write) and not free
    return False


def _wait(process: subprocess.Popen[bytes]) -> int | None:
    """None after a timeout. `Popen.wait` with one polls, which doubles a short command's time."""
    expired = threading.Event()

    def kill() -> None:
        expired.set()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(TIMEOUT_SECONDS, kill)
    timer.daemon = True
    timer.start()
    status = process.wait()
    timer.cancel()
    return None if expired.is_set() else status


def split(output: str) -> list[str]:
    return [record for record in output.split("\0") if record]


def readable(name: str) -> str:
    """A file name that is safe to store and send, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def git_problem() -> str | None:
    """Why this machine's Git will not do, with the fix."""
    try:
        found = Git(Path("/"))("version")
    except GitError as error:
        return str(error)
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < OLDEST_VERSION:
        return f"Tutti needs Git 2.38 or later, and found {found}. Upgrade Git."
    return None
