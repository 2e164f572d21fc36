"""A Python environment for each worktree, since a shared one would import the user's checkout."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from functools import cached_property

from tutti.config.inference.automation import Line
from tutti.config.inference.draft import Draft, Step
from tutti.config.inference.folder import Folder, at, strings, table
from tutti.config.inference.python_tasks import ToxTests

MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "requirements*.txt",
    "requirements/base.txt",
)
_LOCKS = {"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock", "pipenv": "Pipfile"}
_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development", "local")
_LISTS = (
    *("requirements[-_.]{}.txt", "requirements/{}.txt"),
    *("{}[-_]requirements.txt", "{}/requirements.txt"),
)
_PIP = ".venv/bin/python -m pip install"
_BUILDS_FILES = (
    r"ext[_-]modules|[Cc]ython|maturin|scikit.build|meson|pybind11|setuptools.rust|cffi_modules"
    r"|version[_-]file|write_to|build\.hooks"
)


@dataclass(frozen=True)
class Environment:
    """The Python environment that a project's checks need."""

    folder: Folder
    said: list[Line]
    """By CI and the task runners."""
    tox: ToxTests
    notes: list[str] = field(default_factory=list)

    @cached_property
    def pyproject(self) -> object:
        return self.folder.data("pyproject.toml")

    @cached_property
    def members(self) -> list[str]:
        workspace = table(self.pyproject, "tool", "uv", "workspace")
        left_out = (f"!{each}" for each in strings(workspace, "exclude"))
        return self.folder.members([*strings(workspace, "members"), *left_out], "pyproject.toml")

    @cached_property
    def manager(self) -> str:
        tools = table(self.pyproject, "tool")
        clues = [
            *(name for name, lock in _LOCKS.items() if self.folder.commits(lock)),
            *(name for name in ("poetry", "uv") if name in tools),
            *(name for name, lock in _LOCKS.items() if self._is_new(lock)),
        ]
        if (name := next(iter(clues), "pip")) == "pip" or self.folder.can_run(name):
            return name
        self.notes.append(
            f"{name} is not on PATH, so pip installs the dependencies, and ignores the lock file."
        )
        return "pip"

    def installs(self, package: str) -> bool:
        return any(re.match(rf"(?i){package}\b", each) for each in self._installed)

    def run(self, words: list[str], cwd: str = ".") -> str:
        """A module or a script, with the environment's Python."""
        arguments = shlex.join(words if words[0].endswith(".py") else ["-m", *words])
        if self.manager == "uv":
            lacks = words[0] == "pytest" and not self.installs("pytest")
            return f"uv run --no-sync {'--with pytest ' * lacks}python {arguments}"
        if self.manager != "pip":
            return f"{self.manager} run python {arguments}"
        programs = posixpath.relpath("/.venv/bin", f"/{cwd}")
        # Its tests may start the project's own programs, which must then be on PATH.
        if self.folder.says(r"console_scripts|^\[(project|tool\.poetry)\.scripts", *MANIFESTS):
            return shlex.join(["sh", "-c", f". {programs}/activate && python {arguments}"])
        return f"{programs}/python {arguments}"

    def draft(self, needs_pytest: bool) -> Draft:
        lacks_pytest = needs_pytest and not self.installs("pytest")
        commands, env = [], {}
        match self.manager:
            case "uv":
                commands = [self._uv_sync()]
            case "poetry":
                known = table(self.pyproject, "tool", "poetry", "group")
                groups = [f"--with={name}" for name in _FOR_TESTS if name in known]
                extras = [f"--extras={name}" for name in self._extras(self.folder)]
                every = ["--all-extras"] * self._says("poetry", "--all-extras")
                commands = [shlex.join(["poetry", "install", *groups, *(every or extras)])]
                env = {"POETRY_VIRTUALENVS_IN_PROJECT": "true"}
            case "pdm":
                commands = ["pdm install --group :all"]
            case "pipenv":
                commands, env = ["pipenv install --dev"], {"PIPENV_VENV_IN_PROJECT": "1"}
            case _:
                wanted = [*self._pip_arguments, *["pytest"] * lacks_pytest]
                commands = [
                    "python3 -m venv --clear .venv",
                    # Before Python 3.13, a virtual environment does not hide itself from Git.
                    "sh -c 'echo \\* > .venv/.gitignore'",
                    *[f"{_PIP} {shlex.join(wanted)}"] * bool(wanted),
                ]
        if lacks_pytest and self.manager not in ("pip", "uv"):
            commands.append(f"{self.manager} run python -m pip install pytest")
        # What a build makes from the sources would go stale, or be missing.
        may_keep = not self.folder.says(_BUILDS_FILES, "**/pyproject.toml", "setup.py")
        inputs = self._inputs * may_keep
        return Draft(
            setup=[
                Step(each, env=env, inputs=[] if each.startswith("sh ") else inputs)
                for each in commands
            ],
            keep=["/.venv", "*.egg-info"] * may_keep,
            notes=self.notes,
        )

    @property
    def _inputs(self) -> list[str]:
        names = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "Pipfile.lock")
        at_top = self.folder.find(".python-version", *_LOCKS.values(), *self._requirement_files)
        anywhere = [name for name in names if self.folder.has(name)]
        return anywhere + [f"/{name}" for name in at_top if name not in anywhere]

    def _is_new(self, lock: str) -> bool:
        return self.folder.has(lock) and not self.folder.commits(*MANIFESTS)

    def _says(self, program: str, option: str) -> bool:
        return any(line.words[0] == program and option in line.words for line in self.said)

    def _uv_sync(self) -> str:
        words = ["uv", "sync", *["--all-packages"] * bool(self.members)]
        if at(self.pyproject, "tool", "uv", "conflicts"):
            words += [f"--extra={name}" for name in self._extras(self.folder)]
        else:
            words.append("--all-extras")
        groups = {name for each in self._packages for name in self._groups(each)} - {"dev"}
        return shlex.join([*words, *(f"--group={name}" for name in sorted(groups))])

    @cached_property
    def _packages(self) -> list[Folder]:
        return [self.folder, *map(self.folder.below, self.members)]

    def _extras(self, package: Folder) -> list[str]:
        pyproject = package.data("pyproject.toml")
        known = [
            *table(pyproject, "project", "optional-dependencies"),
            *table(pyproject, "tool", "poetry", "extras"),
            *table(package.data("setup.cfg"), "options.extras_require"),
            *re.findall(r"""["']([\w-]+)["']\s*(?::|\]\s*=)""", package.text("setup.py")),
        ]
        named = re.findall(r"\.\[([\w,-]+)\]", " ".join(self._said_installs))
        said = [*self.tox.extras, *",".join(named).split(",")]
        usual = [name for name in _FOR_TESTS if name in known] or _FOR_DEVELOPERS
        return [name for name in dict.fromkeys([*said, *usual]) if name in known]

    def _groups(self, package: Folder) -> list[str]:
        known = table(package.data("pyproject.toml"), "dependency-groups")
        for_tests = [name for name in (*self.tox.groups, *_FOR_TESTS) if name in known]
        is_default = self.manager != "pip" or not for_tests
        return list(dict.fromkeys([*for_tests, *["dev"] * ("dev" in known and is_default)]))

    @cached_property
    def _said_installs(self) -> list[str]:
        """The arguments of `pip install`, each `-r` joined to its file."""
        lines = (line.text for line in self.said if line.cwd == ".")
        found = [each[1] for line in lines if (each := re.search(r"pip3? install (.*)", line))]
        return re.sub(r"(-r|--requirement)[ =]+", "-r", " ".join(found)).split()

    @cached_property
    def _requirement_files(self) -> list[str]:
        """With those that they include."""
        by_tox = [each for each in self.tox.requirements if each[:2] == "-r"]
        said = by_tox or [each for each in self._said_installs if each[:2] == "-r"]
        named = self.folder.find(*(posixpath.normpath(each[2:].strip()) for each in said))

        def usual(kinds: tuple[str, ...]) -> list[str]:
            return self.folder.find(*(form.format(each) for each in kinds for form in _LISTS))

        base = self.folder.find("requirements.txt") or usual(("base",))
        # In a package, that file is its developers' own, which a list for tests makes needless.
        if self._is_package(self.folder) and self.tox.requirements:
            base = []
        chosen = [each for each in named if not re.search("doc|lint|release", each)] or [
            *base,
            *(usual(_FOR_TESTS) or usual(_FOR_DEVELOPERS)),
        ]
        for name in chosen:
            included = re.findall(r"(?m)^-r\s*(\S+)", self.folder.read(name))
            paths = (posixpath.normpath(posixpath.join(name, "..", each)) for each in included)
            chosen += [each for each in self.folder.find(*paths) if each not in chosen]
        return chosen

    @staticmethod
    def _is_package(folder: Folder) -> bool:
        pyproject = folder.data("pyproject.toml")
        if at(pyproject, "tool", "poetry", "package-mode") is False:
            return False
        if at(pyproject, "build-system") or folder.has("setup.py"):
            return True
        # With no build system, only a layout that setuptools finds by itself can be installed.
        is_laid_out = folder.has("src/**/*.py") or at(pyproject, "tool", "setuptools")
        return bool(at(pyproject, "project") and is_laid_out)

    @cached_property
    def _pip_arguments(self) -> list[str]:
        words, requirements = [], [each for each in self.tox.requirements if each[0] != "-"]
        for path, package in zip((".", *self.members), self._packages, strict=True):
            extras = self._extras(package)
            if self._is_package(package):
                chosen = f"[{','.join(extras)}]" * bool(extras)
                words += ["-e", f"{'./' * (path != '.')}{path}{chosen}"]
            else:
                requirements += _runtime_requirements(package, extras)
            requirements += _developers_requirements(package, self._groups(package))
        requirements += [
            each for each in self._said_installs if re.fullmatch(r"pytest-[\w-]+", each)
        ]
        files = [word for name in self._requirement_files for word in ("-r", name)]
        return [*words, *files, *dict.fromkeys(requirements)]

    @cached_property
    def _installed(self) -> list[str]:
        """Requirements, as far as the project's files name them."""
        found = []
        for package in self._packages:
            every = table(package.data("pyproject.toml"), "project", "optional-dependencies")
            extras = list(every) if self.manager in ("uv", "pdm") else self._extras(package)
            found += _runtime_requirements(package, extras)
            found += _developers_requirements(package, self._groups(package))
        if self.manager == "pip":
            found += self._pip_arguments + self.folder.text(*self._requirement_files).splitlines()
        return found


def _runtime_requirements(package: Folder, extras: list[str]) -> list[str]:
    pyproject = package.data("pyproject.toml")
    optional = table(pyproject, "project", "optional-dependencies")
    return [
        *strings(pyproject, "project", "dependencies"),
        *(each for name in extras for each in strings(optional, name)),
        *(name for name in table(pyproject, "tool", "poetry", "dependencies") if name != "python"),
        *_in_pipfile(package, "packages"),
    ]


def _developers_requirements(package: Folder, groups: list[str]) -> list[str]:
    pyproject, groups = package.data("pyproject.toml"), list(groups)
    known, tools = table(pyproject, "dependency-groups"), table(pyproject, "tool")
    for name in groups:
        entries = known[name] if isinstance(known[name], list) else []
        included = (each for entry in entries for each in strings(entry, "include-group"))
        groups += [each for each in included if each in known and each not in groups]
    found = [each for name in groups for each in strings(known, name)]
    found += [*strings(tools, "uv", "dev-dependencies"), *_in_pipfile(package, "dev-packages")]
    found += table(tools, "poetry", "dev-dependencies")
    for name in ("default", "hatch-test", "dev", *_FOR_TESTS):
        found += table(tools, "poetry", "group", name, "dependencies")
        found += strings(tools, "pdm", "dev-dependencies", name)
        found += strings(tools, "hatch", "envs", name, "dependencies")
        found += strings(tools, "hatch", "envs", name, "extra-dependencies")
    return found


def _in_pipfile(package: Folder, section: str) -> list[str]:
    return list(table(package.data("Pipfile"), section))
