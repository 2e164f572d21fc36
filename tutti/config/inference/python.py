"""The checks of a Python project."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise

from tutti.config.inference.automation import Line, lines_of
from tutti.config.inference.draft import Draft, Step, with_port
from tutti.config.inference.folder import Folder, strings, table
from tutti.config.inference.python_environment import MANIFESTS, Environment
from tutti.config.inference.python_tasks import named_tasks, nox_lines, resolved, tox_tests

REPORT = "__pycache__/junit.xml"
"""Where Git ignores it, since agents run the checks too."""
TEST_FILES = ("**/test_*.py", "**/*_test.py", "**/tests.py", "**/test.py")

_OWN_RUNNER = re.compile(r"(\S*manage\.py|django) test\b|\S*run_?tests\.py")
_LINTER = re.compile(
    r"(ruff check|flake8|mypy|(based)?pyright|ty check)\b(?!.*--fix)"
    r"|(ruff format|black|isort)\b.*--check"
)
_NEEDED_VARIABLES = ("DJANGO_SETTINGS_MODULE", "DJANGO_CONFIGURATION", "PYTHONPATH")
_PYTEST_OPTION = re.compile(r"--(ds|dc|ignore|import-mode|deselect)=.+|--doctest-modules")


def draft(folder: Folder, ci: list[Line]) -> Draft:
    tox, tasks = tox_tests(folder), named_tasks(folder)
    for_tests = "\n".join(each for (_, name), each in tasks.items() if name in ("test", "tests"))
    in_ci = list(resolved(ci, tasks))
    said = [*in_ci, *resolved([*tox.lines, *nox_lines(folder), *lines_of(for_tests)], tasks)]
    environment = Environment(folder, said, tox)
    tests = list(_tests(environment))
    found = environment.draft(needs_pytest=any(each.words[0] == "pytest" for each in tests))
    found.setup += _static_files(environment) if tests else []
    linters = {
        (each.cwd, *each.words[: 1 + (each.words[0] == "ruff")]): each
        for each in reversed(in_ci)
        if _LINTER.match(each.text) and each.is_literal and _is_there(folder, each)
        if environment.installs(each.words[0])
    }
    found.checks = [
        *(replace(_step(environment, each), parallel=True) for each in reversed(linters.values())),
        *(_step(environment, each) for each in tests),
    ]
    found.has_tests = bool(tests)
    if site := _django_site(folder):
        server = _step(environment, Line(["manage.py", "runserver"], site))
        found.run = replace(with_port(f"{server.command} "), cwd=server.cwd)
    return found


def _tests(environment: Environment) -> Iterator[Line]:
    """Django's runner or a script if the project uses one. Else pytest, which runs unittest too."""
    folder = environment.folder
    said = [each for each in environment.said if _is_there(folder, each)]
    # The plainest line is the usual one. The others choose a database, a browser or the like.
    own = sorted((e for e in said if _OWN_RUNNER.match(e.text)), key=lambda each: len(each.words))
    by_pytest = [each for each in said if each.words[0] == "pytest"]
    uses_pytest = by_pytest or folder.says("pytest.django", *MANIFESTS, "requirements/*.txt")
    scripts = folder.find("run*tests.py", "test*/run*tests.py")
    site = _django_site(folder)
    if own and not by_pytest:
        words = [word for word in own[0].words if Line([word]).is_literal]
        yield next((each for each in own if each.is_literal), replace(own[0], words=words))
    elif scripts and not uses_pytest:
        yield Line(scripts[:1])
    elif site and not uses_pytest:
        yield Line(["manage.py", "test", "--noinput"], site)
    else:
        yield from _pytest_runs(environment, [each for each in by_pytest if each.cwd == "."])


def _django_site(folder: Folder) -> str | None:
    """The folder of its `manage.py`."""
    found = folder.find("manage.py", "*/manage.py")
    sites = (each for each in found if not re.match("example|demo|sample", each))
    return next((posixpath.dirname(each) or "." for each in sites), None)


def _static_files(environment: Environment) -> list[Step]:
    """With a manifest of static files, no page renders until they are collected."""
    site = _django_site(folder := environment.folder)
    settings = ("**/settings.py", "**/settings/base.py", "**/settings/test*.py")
    if site and folder.below(site).says(r"^[^#\n]*Manifest\w*Storage", *settings):
        return [_step(environment, Line(["manage.py", "collectstatic", "--noinput"], site))]
    return []


def _pytest_runs(environment: Environment, said: list[Line]) -> Iterator[Line]:
    """A workspace's members are tested apart, since their test modules may share names."""
    folder = environment.folder
    roots = " ".join(strings(_pytest_settings(folder), "testpaths")).split()
    apart = [
        member
        for member in environment.members
        if folder.below(member).has(*TEST_FILES)
        if not any(_overlap(member, root) for root in roots)
    ]
    others = tuple(f"{member}/" for member in apart)
    if tests := [each for each in folder.find(*TEST_FILES) if not each.startswith(others)]:
        first = said[0] if said else Line(["pytest"])
        words = [word for word in first.words if _PYTEST_OPTION.fullmatch(word)]
        for option, value in pairwise(first.words):
            if option in ("--ds", "-c", "--ignore") or (option, value[:4]) == ("-m", "not "):
                words += [option, value]
        paths = [_paths_in(folder, each) for each in said]
        if paths and all(paths):
            words += dict.fromkeys(path for each in paths for path in each)
        elif not any(re.search(r"(^|/)test_|_test\.py", each) for each in tests) and not roots:
            # pytest does not look for these names by itself.
            words += tests
        words += [f"--ignore={member}" for member in apart if not roots]
        literal = words if Line(words).is_literal else []
        yield Line(["pytest", *literal], env=first.env)
    yield from (Line(["pytest"], member) for member in apart)


def _overlap(member: str, root: str) -> bool:
    names = zip(member.split("/"), posixpath.normpath(root).split("/"), strict=False)
    return root == "." or all(fnmatchcase(name, pattern) for name, pattern in names)


def _paths_in(folder: Folder, line: Line) -> list[str]:
    values = {
        value for option, value in pairwise(line.words) if re.match("-c$|--cov$|--ig", option)
    }
    words = (posixpath.normpath(word) for word in line.words[1:] if word not in values)
    return [each for each in words if each in folder.files or folder.below(each).has(*TEST_FILES)]


def _pytest_settings(folder: Folder) -> dict[str, object]:
    in_pyproject = table(folder.data("pyproject.toml"), "tool", "pytest")
    return (
        table(folder.data("pytest.ini"), "pytest")
        or table(in_pyproject, "ini_options")
        or in_pyproject
        or table(folder.data("tox.ini"), "pytest")
        or table(folder.data("setup.cfg"), "tool:pytest")
    )


def _is_there(folder: Folder, line: Line) -> bool:
    inside = folder.below(line.cwd)
    return line.words[0] in inside.files if line.words[0].endswith(".py") else bool(inside.files)


def _step(environment: Environment, line: Line) -> Step:
    words, report = line.words, ""
    if words[0] == "pytest":
        settings = _pytest_settings(environment.folder.below(line.cwd))
        options = " ".join(strings(settings or _pytest_settings(environment.folder), "addopts"))
        # A run that stops early, or fails on coverage, could hide a new failure behind an old one.
        if not re.search(r"(^| )-(?!r)[a-z]*x|--(maxfail|exitfirst|cov-fail-under)", options):
            words, report = [*words, f"--junitxml={REPORT}"], REPORT
    env = {
        name: value
        for name, value in line.env.items()
        if name in _NEEDED_VARIABLES and Line([value]).is_literal
    }
    step = Step(environment.run(words, line.cwd), shlex.join(line.words), env=env, report=report)
    return step.inside("" if line.cwd == "." else line.cwd)
