"""From what a job is for, to its policy."""

import hashlib
import os
import pwd
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import tutti
from tutti.config.paths import StateDir
from tutti.config.variables import Variables
from tutti.sandbox import agent_files, starting
from tutti.sandbox.policy import DEVICES, Policy

Purpose = Literal["turn", "setup", "setup-for-checks", "check"]
CONFINED = "TUTTI_SANDBOX"
"""Set for the programs in it."""

_CREDENTIALS = (
    ".ssh .aws .azure .gnupg .kube .netrc .git-credentials .git-credential-cache .pypirc .pgpass "
    ".vault-token .password-store .docker/config.json .cargo/credentials .cargo/credentials.toml "
    ".gem/credentials .terraform.d/credentials.tfrc.json .local/share/keyrings .mozilla .tutti "
    "Library/Cookies"
)
_CREDENTIALS_IN_CONFIG = "gh glab-cli hub git/credentials gcloud op google-chrome chromium"
_FOR_SSH = ".ssh/config .ssh/known_hosts .ssh/known_hosts2"
_PLAIN_DEVICES = "null zero full random urandom tty ptmx pts shm dri kfd dxg nvidia*"
_NAME_LOOKUP = (
    "/run/nscd /run/systemd/resolve /run/systemd/userdb /run/avahi-daemon /var/lib/sss/pipes/nss "
    "/var/run/mDNSResponder"
)


@dataclass(frozen=True)
class Reach:
    """What a job's work entitles it to."""

    purpose: Purpose = "check"
    workspace: str = ""
    read_only: bool = False
    write: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    """What it may read although it lies in the state folder."""
    in_place: bool = False
    """What it may write is the user's, so a repository's own files in it are not included."""
    guard: list[str] = field(default_factory=list)
    """Stays read-only even if it lies in a temporary folder."""
    agent: str = ""
    """The name of its program, if Tutti knows where that keeps its files."""
    record: str = ""
    """Where to leave the policy, for the Git commands that Tutti later runs in the worktree."""

    @property
    def is_setup(self) -> bool:
        return self.purpose in ("setup", "setup-for-checks")

    def caches(self, state: StateDir) -> Path:
        """Checks have their own, or an agent could leave in them what makes one pass."""
        side = "agents" if self.purpose in ("turn", "setup") else "checks"
        return state.caches / hashlib.sha256(os.fsencode(self.workspace)).hexdigest()[:12] / side


@dataclass(frozen=True)
class Allowances:
    """What the user has added."""

    write: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    sockets: list[str] = field(default_factory=list)


def policy_for(
    reach: Reach, allowed: Allowances, state: StateDir, variables: Variables, account: Variables
) -> Policy:
    """Of two rules for one path, the later wins."""
    policy, homes = Policy(), _homes(variables, account)
    policy.set("none", [DEVICES])
    policy.set("write", (path for name in _PLAIN_DEVICES.split() for path in DEVICES.glob(name)))
    policy.set("write", _existing(["/tmp", "/var/tmp", variables.get("TMPDIR")]))
    if os.geteuid():
        # A browser makes its own sandbox through this. Only root could do harm with it.
        policy.set("write", _existing(["/proc"]))

    tuttis_own = [sys.prefix, sys.base_prefix, *tutti.__path__]
    policy.set("read", _existing([*homes, *tuttis_own, *reach.guard]))
    policy.set("none", _existing([state.root, account.get("TUTTI_STATE_DIR")]))
    policy.set("none", _existing(_credentials(homes, variables)))
    for seen_with in (variables, account):
        policy.set("none", _existing(agent_files.logins_of_others(reach.agent, seen_with)))
    policy.set("read", _existing([state.bin, state.worktrees, state.clones, *reach.read]))
    if reach.is_setup:
        policy.set("read", _existing(home / name for home in homes for name in _FOR_SSH.split()))
        policy.set("read", (key for home in homes for key in home.glob(".ssh/*.pub")))

    hidden = (each for each in _existing(allowed.read) if policy.access(each) == "none")
    policy.set("read", list(hidden))
    policy.set("write", _existing(allowed.write))
    policy.set("read" if reach.read_only else "write", _existing(reach.write))
    if reach.in_place and starting.can_guard_inside():
        policy.set("read", _existing(Path(each, ".git") for each in reach.write))

    ssh_agent = reach.is_setup and variables.get("SSH_AUTH_SOCK")
    policy.sockets += _existing([*_NAME_LOOKUP.split(), *allowed.sockets, ssh_agent or None])
    policy.set("read", [each for each in policy.sockets if policy.access(each) == "none"])
    return policy


def _credentials(homes: set[Path], variables: Variables) -> Iterator[str | Path]:
    configs = {home / ".config" for home in homes} | {
        *_existing([variables.get("XDG_CONFIG_HOME")])
    }
    yield from (f"{home}/{name}" for home in homes for name in _CREDENTIALS.split())
    yield from (f"{each}/{name}" for each in configs for name in _CREDENTIALS_IN_CONFIG.split())
    moved = "GH_CONFIG_DIR GLAB_CONFIG_DIR GNUPGHOME AWS_SHARED_CREDENTIALS_FILE CLOUDSDK_CONFIG"
    yield from _existing(map(variables.get, moved.split()))


def _homes(variables: Variables, account: Variables) -> set[Path]:
    """An agent may be given a home of its own, which must not expose the user's."""
    try:
        of_account = pwd.getpwuid(os.geteuid()).pw_dir
    except KeyError:
        of_account = None
    return set(_existing([variables.get("HOME"), account.get("HOME"), of_account]))


def _existing(paths: Iterable[str | Path | None]) -> list[Path]:
    whole = (each for each in paths if each and os.path.isabs(each))
    return [Path(os.path.realpath(path)) for path in whole if os.path.exists(path)]
