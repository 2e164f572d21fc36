"""A first config file, from what a repository and the machine show."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from tutti.agents import providers
from tutti.config.hosting import Hosting
from tutti.config.paths import StateDir, search_path_without_virtualenv
from tutti.config.settings import load_config
from tutti.forges.locating import host_and_path, hosting_of
from tutti.git import slug
from tutti.git.command import Git
from tutti.lib.errors import Refusal
from tutti.lib.files import write_durably
from tutti.lib.model import Json

_WHICH = "github or gitlab"
_MORE = """\
  # validation: ["npm test"]   # with worktrees, by default the checks of .tutti.yaml
  # workspace: worktree        # or checkout, to work in the checkout itself
  # concurrency: 1
  # maxRepairs: 2
  # maxAttemptsPerDay: 20
  # trustAuthors: members      # or all, to need no approval for outsiders' tickets
  # statusComments: false
"""


def write_starter(path: Path, folder: Path, state: StateDir) -> bool:
    """False if the forge is not known, so that the user must name it in the file."""
    if path.exists() or path.is_symlink():
        raise Refusal("malformed_request", f"{path} exists, and was left alone. Edit it instead.")
    git = Git(folder)
    config = load_config(state.config)
    agents = [*config.agents, *providers.discover(search_path_without_virtualenv()), "codex"]
    default_branch = git.run("symbolic-ref", "refs/remotes/origin/HEAD", allowed=(0, 1, 128))[1]
    hosting = _hosting(git, config.forges)
    project = {
        "id": slug(folder.name),
        "checkout": str(folder),
        "hosting": hosting,
        "labels": ["ready-for-agent"],
        "baseBranch": default_branch.removeprefix("refs/remotes/origin/") or "main",
        "gitIdentity": {
            "name": git.ask("config", "user.name") or "Tutti",
            "email": git.ask("config", "user.email") or "tutti@localhost",
        },
        "agent": {"agentTargetId": config.default_agent or agents[0]},
    }
    file = {"id": "default", "projects": [project]}
    if path.suffix.lower() == ".json":
        text = json.dumps(file, indent=2, ensure_ascii=False) + "\n"
    else:
        text = yaml.safe_dump(file, sort_keys=False, allow_unicode=True) + _MORE
    write_durably(path, text.encode(), replace=False)
    return bool(hosting["provider"] != _WHICH)


def _hosting(git: Git, configured: Sequence[Hosting]) -> Json:
    """A guess would aim a token at a stranger, so an unknown forge is left for the user to name."""
    address = git.run("remote", "get-url", "origin", allowed=(0, 2, 128))[1]
    host, path = host_and_path(address)
    known = hosting_of(address, configured)
    if known or not host:
        known = known or Hosting(provider="github", repository="owner/name")
        return known.model_dump(exclude_defaults=True)
    web = re.match(r"(https?://)(?:[^/]*@)?([^/]*)", address)
    origin = "".join(web.groups()) if web else "the forge's web address"
    return {"provider": _WHICH, "origin": origin, "repository": path}
