"""Points package managers to caches that Tutti keeps, since the user's own run outside later."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tutti.config.variables import Variables

UNUSED_DAYS = 14

_FOLDERS = {
    "XDG_CACHE_HOME": "cache",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "UV_TOOL_DIR": "uv-tools",
    "POETRY_CACHE_DIR": "poetry",
    "HATCH_DATA_DIR": "hatch",
    "WORKON_HOME": "pipenv",
    "VIRTUALENV_OVERRIDE_APP_DATA": "virtualenv",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "npm_config_devdir": "node-gyp",
    "PNPM_HOME": "pnpm",
    "pnpm_config_store_dir": "pnpm/store",
    "YARN_CACHE_FOLDER": "",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "COREPACK_HOME": "corepack",
    "PLAYWRIGHT_BROWSERS_PATH": "playwright",
    "PUPPETEER_CACHE_DIR": "puppeteer",
    "CYPRESS_CACHE_FOLDER": "cypress",
    "CARGO_HOME": "cargo",
    "RUSTUP_HOME": "rustup",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "DOTNET_CLI_HOME": "dotnet",
    "BUNDLE_USER_HOME": "bundler",
    "COMPOSER_CACHE_DIR": "composer",
    "CCACHE_DIR": "ccache",
}
_LENT = {
    "UV_PYTHON_INSTALL_DIR": (["~/.local/share/uv/python"], ["[!.]*"]),
    "COREPACK_HOME": (["~/.cache/node/corepack"], ["v1/*/*", "lastKnownGood.json"]),
    "PLAYWRIGHT_BROWSERS_PATH": (
        ["~/.cache/ms-playwright", "~/Library/Caches/ms-playwright"],
        ["*-*"],
    ),
    "PUPPETEER_CACHE_DIR": (["~/.cache/puppeteer"], ["*/*"]),
    "CYPRESS_CACHE_FOLDER": (["~/.cache/Cypress", "~/Library/Caches/Cypress"], ["*"]),
    "CARGO_HOME": (["~/.cargo"], ["config", "config.toml", "bin/*"]),
    "RUSTUP_HOME": (["~/.rustup"], ["settings.toml", "toolchains/*"]),
    "GRADLE_USER_HOME": (["~/.gradle"], ["gradle.properties", "init.*", "jdks/*"]),
    "BUNDLE_USER_HOME": (["~/.bundle"], ["config"]),
}
"""Where the user has such a folder, and the settings and toolchains in it that jobs see too."""
_REWRITTEN = ("settings.toml", "lastKnownGood.json")


def redirect(
    caches: Path, variables: Variables, may_write: Callable[[Path], bool]
) -> dict[str, str]:
    """The variables to set. One that already leads to a place that the job may write stays."""
    # A link between a cache and a worktree would let an edit in one change the other.
    changes = {"UV_LINK_MODE": "copy"}
    for name, folder in _FOLDERS.items():
        spellings = [each for each in variables if each.lower() == name.lower()]
        given = next((variables[each] for each in spellings), "")
        if given and not (os.path.isabs(given) and not may_write(Path(given).resolve())):
            continue
        if folder or given:
            changes |= dict.fromkeys([name, *spellings], str(caches / (folder or name.lower())))
        usual, patterns = _LENT.get(name, ([], []))
        for theirs in filter(os.path.isdir, map(os.path.expanduser, [given] if given else usual)):
            _lend(Path(theirs), patterns, caches / folder)
    repository = f"-Dmaven.repo.local={caches / 'maven'}"
    if "maven.repo.local" not in (options := variables.get("MAVEN_OPTS", "")):
        changes["MAVEN_OPTS"] = f"{options} {repository}".strip()
    return changes


def unused(all_caches: Path) -> list[Path]:
    """Each job touches the one that it gets."""
    long_ago = time.time() - UNUSED_DAYS * 24 * 3600
    return sorted(each for each in all_caches.glob("*/*") if each.stat().st_mtime < long_ago)


def _lend(theirs: Path, patterns: list[str], ours: Path) -> None:
    for original in (path for pattern in patterns for path in theirs.glob(pattern)):
        loan = ours / original.relative_to(theirs)
        # An earlier job may have left a link on the way, which leads out of the caches.
        if loan.parent.resolve() != loan.parent:
            continue
        with suppress(OSError):
            loan.parent.mkdir(parents=True, exist_ok=True)
            if loan.name not in _REWRITTEN:
                loan.symlink_to(original)
                continue
            loan.unlink(missing_ok=True)
            with original.open("rb") as source, loan.open("xb") as copy:
                shutil.copyfileobj(source, copy)
