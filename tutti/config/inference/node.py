"""npm, pnpm, Yarn and Bun."""

import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property

from tutti.config.inference.automation import DOES_MORE, Line, lines_of
from tutti.config.inference.draft import Draft, Step, with_port
from tutti.config.inference.folder import LARGEST_FILE, Folder, at, strings, table

REPORT = "node_modules/.cache/junit.xml"
"""Where Git ignores it, since agents run the checks too."""

_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml")
_USUAL = {
    "lint": ("lint:ci", "lint:check", "lint"),
    "types": ("typecheck", "type-check", "check-types", "check:types", "typescript:check", "tsc"),
    "build": ("build",),
    "test": ("test", "test:ci", "test-ci", "test:run", "test:once", "test:unit"),
}
_A_CHECK = re.compile(r"\b(lint|tests?|check|typecheck|types|tsc|build|validate|verify)\b")
_NEEDS_MORE = re.compile(
    r"\b(e2e|integration|browser|docs?|docker|storybook|size|bench|watch|fix|update|release"
    r"|deploy|publish|playwright|cypress)\b"
)
_DRIVES_A_BROWSER = re.compile(r"playwright test|cypress (run|open)")
_IN_MEMBERS = re.compile(r"(^| )(-r|--recursive|--filter|-F|(--)?workspaces?|turbo|nx|lerna)\b")
_WATCHES = re.compile(
    r"--watch(All)?(?![=\w-])|\b(vitest (watch|dev)|nodemon)\b|\b(mocha|tsc|vitest|ava) (.* )?-w\b"
    r"|\bng test\b(?!.*watch)|\bkarma start\b(?!.*single-run)"
)
_RUN_ONCE = {
    "jest": "--watch=false --watchAll=false",
    "vitest": "--run",
    "mocha": "--no-watch",
    "ng": "--watch=false",
    "karma": "--single-run",
}
_ONLY_READS = re.compile(r"(eslint|oxlint|oxfmt|prettier|biome|stylelint|standard|xo|tsc)\b")
_INSTALLS_HOOKS = re.compile(r"(npx )?(husky|lefthook|simple-git-hooks|only-allow|is-ci)\b")
_WRAPPERS = {"npx", "bunx", "cross-env", "exec", *_LOCKS}


@dataclass(frozen=True)
class _Package:
    folder: Folder

    @cached_property
    def manifest(self) -> object:
        return self.folder.data("package.json")

    @cached_property
    def scripts(self) -> dict[str, str]:
        given = table(self.manifest, "scripts").items()
        return {
            name: script
            for name, script in given
            if isinstance(script, str) and script.strip() and "no test specified" not in script
        }

    @cached_property
    def dependencies(self) -> dict[str, object]:
        return table(self.manifest, "dependencies") | table(self.manifest, "devDependencies")

    def reach(self, name: str) -> dict[str, list[str]]:
        """A script and those that it calls, each with the other programs that it runs."""
        found: dict[str, list[str]] = {}
        pending = [name]
        while pending:
            called = pending.pop()
            for each in {f"pre{called}", called, f"post{called}"} & self.scripts.keys() - {*found}:
                found[each] = []
                for line in lines_of(self.scripts[each]):
                    if (inner := _script_in(line)) in self.scripts and inner != each:
                        pending.append(inner)
                    else:
                        found[each].append(_unwrapped(line))
        return found

    def commands(self, name: str) -> list[str]:
        return [command for each in self.reach(name).values() for command in each]

    def sole_program(self, name: str) -> str:
        """The program that gets a script's arguments, if nothing else runs."""
        is_alone = len(self.commands(name)) == 1 and list(self.reach(name)) == [name]
        return self.commands(name)[0].partition(" ")[0] if is_alone else ""

    def lacked_linter(self, command: str) -> str:
        """Its program, if the lock file shows that a clone would not have it."""
        locked = self.folder.text("pnpm-lock.yaml", "yarn.lock", "package-lock.json")
        linter = _ONLY_READS.match(command)
        if not (linter and 0 < len(locked) < LARGEST_FILE):
            return ""
        is_there = linter[1].replace("tsc", "typescript") in locked or self.folder.can_run(
            linter[1]
        )
        return "" if is_there else linter[1]

    @property
    def installs_from_source(self) -> bool:
        hooks = [each for name in ("install", "prepare") for each in self.commands(name)]
        linked = any(str(each).startswith("file:") for each in self.dependencies.values())
        builds = not all(map(_INSTALLS_HOOKS.match, hooks)) or self.folder.has("binding.gyp")
        return linked or builds


def draft(folder: Folder, ci: list[Line]) -> Draft:
    top = _Package(folder)
    patterns = [
        *strings(at(top.manifest, "workspaces", "packages") or at(top.manifest, "workspaces")),
        *strings(folder.data("pnpm-workspace.yaml"), "packages"),
    ]
    members = [_Package(folder.below(each)) for each in folder.members(patterns, "package.json")]
    manager, found = _Manager.of(top), Draft()
    if manager.program != manager.name:
        found.notes.append(f"{manager.name} is not on PATH, so npx fetches it.")

    inputs = ["package.json", *(f"/{each}" for each in folder.find(*manager.locks, *_SETTINGS))]
    inputs += [each for each in ("*.patch", "*.prisma") if folder.has(f"**/{each}")]
    may_skip = manager.has_node_modules and not any(p.installs_from_source for p in (top, *members))
    found.setup = [Step(manager.install, inputs=inputs * may_skip)]
    found.keep = ["node_modules"] * manager.has_node_modules

    after_build = False
    for name in _wanted_scripts(top, members, ci, found.notes):
        if name in top.scripts:
            step = _own_script(top, name, manager)
            only_reads = all(map(_ONLY_READS.match, top.commands(name))) and not any(
                each.startswith("tsc") and "--noEmit" not in each for each in top.commands(name)
            )
            found.checks.append(replace(step, parallel=only_reads and not after_build))
        else:
            found.checks.append(Step(manager.in_every_member(name)))
        after_build |= "build" in name
        found.has_tests |= "test" in name
    if starter := next((each for each in ("dev", "start", "serve") if each in top.scripts), None):
        ignores_the_variable = re.match(r"(vite|astro|ng serve)\b", top.scripts[starter])
        flagged = with_port(manager.run(starter, "--port="))
        found.run = flagged if ignores_the_variable else Step(manager.run(starter))
    return found


@dataclass(frozen=True)
class _Manager:
    name: str
    program: str
    install: str
    is_berry: bool
    has_node_modules: bool

    @classmethod
    def of(cls, package: _Package) -> "_Manager":
        folder = package.folder
        pinned = re.match(r"(\w+)@([\d.]+)", str(at(package.manifest, "packageManager")))
        clues = [
            *([pinned[1]] if pinned and pinned[1] in _LOCKS else []),
            *(name for name, locks in _LOCKS.items() if folder.commits(*locks)),
            *["pnpm"] * folder.has("pnpm-workspace.yaml"),
            *(name for name, locks in _LOCKS.items() if folder.has(*locks)),
        ]
        name = next(iter(clues), "npm")
        version = pinned[2] if pinned and pinned[1] == name else ""
        is_berry = name == "yarn" and (
            version[:2] not in ("", "1.") or folder.says("^__metadata:", "yarn.lock")
        )
        program = name
        if name != "npm" and not folder.can_run(name):
            source = "@yarnpkg/cli-dist" if is_berry else name
            program = f"npx --yes --package={source}{version and '@'}{version} {name}"
        frozen = "install --immutable" if is_berry else "install --frozen-lockfile"
        free = {"npm": "install --no-package-lock", "pnpm": "install --no-frozen-lockfile"}
        if folder.commits(*_LOCKS[name]):
            install = "ci" if name == "npm" else frozen
        else:
            install = "install --no-immutable" if is_berry else free.get(name, "install")
        linked = not is_berry or folder.says(r"^nodeLinker: *.?(node-modules|pnpm)", ".yarnrc.yml")
        return cls(name, program, f"{program} {install}", is_berry, linked)

    @property
    def locks(self) -> tuple[str, ...]:
        return _LOCKS[self.name]

    def run(self, script: str, arguments: str = "") -> str:
        dashes = "-- " * bool(arguments and self.name == "npm")
        return f"{self.program} run {shlex.quote(script)} {dashes}{arguments}".strip()

    def in_every_member(self, script: str) -> str:
        if self.is_berry:
            return f"{self.program} workspaces foreach --all --topological-dev run {script}"
        return {
            "pnpm": f"{self.program} --recursive --if-present run {script}",
            "bun": f"{self.program} run --filter '*' {script}",
        }.get(self.name, f"npm run {script} --workspaces --if-present")


def _wanted_scripts(
    top: _Package, members: list[_Package], ci: list[Line], notes: list[str]
) -> list[str]:
    """Those that CI runs, in its order, and one of each usual kind that it leaves out."""

    def fits(name: str) -> bool:
        owners = [top] if name in top.scripts else [p for p in members if name in p.scripts]
        commands = [each for owner in owners for each in owner.commands(name)]
        # A script at the top often passes its own name on to the members.
        if any(_IN_MEMBERS.search(each) and name in each.split() for each in commands):
            commands += [each for member in members for each in member.commands(name)]
        watches = any(map(_WATCHES.search, commands))
        if watches and not (owners == [top] and top.sole_program(name) in _RUN_ONCE):
            notes.append(f"The script `{name}` is left out, since it waits for changes.")
        elif any(map(DOES_MORE.search, commands)):
            notes.append(f"The script `{name}` is left out, since it rewrites or uploads files.")
        elif any(map(_DRIVES_A_BROWSER.match, commands)):
            notes.append(f"The script `{name}` is left out, since it needs a browser and a server.")
        elif absent := next(filter(None, map(top.lacked_linter, commands)), None):
            notes.append(f"The script `{name}` is left out, since nothing installs {absent}.")
        else:
            return bool(owners)
        return False

    in_ci = dict.fromkeys(_script_in(line) for line in ci if line.cwd == ".")
    names = [
        name
        for name in in_ci
        if name in top.scripts and _A_CHECK.search(name) and not _NEEDS_MORE.search(name)
        if fits(name)
    ]
    # A linter that CI does not run may well be red.
    for kind in ("build", "test") if names else _USUAL:
        usual = _USUAL[kind]
        if any(name in usual or name.startswith(kind) for name in names):
            continue
        at_top_first = sorted(usual, key=lambda name: name not in top.scripts)
        if name := next(filter(fits, at_top_first), ""):
            # A workspace's members import what the others build, and tests may do so anywhere.
            first_test = next((i for i, each in enumerate(names) if "test" in each), len(names))
            place = {"build": 0 if members else first_test, "test": len(names)}
            names.insert(place.get(kind, first_test), name)
    inner = {each for name in names for each in top.reach(name) if each != name}
    return [name for name in names if name not in inner] or names


def _own_script(package: _Package, name: str, manager: _Manager) -> Step:
    program, script = package.sole_program(name), package.scripts[name]
    once = _RUN_ONCE[program] if program in _RUN_ONCE and _WATCHES.search(script) else ""
    reporters, env = "", {}
    # A run that stops early, or fails on coverage, could hide a new failure behind an old one.
    if manager.has_node_modules and not re.search("--(bail|reporter|coverage|outputFile)", script):
        if program == "vitest":
            reporters = f"--reporter=default --reporter=junit --outputFile.junit={REPORT}"
        elif program == "jest" and "jest-junit" in package.dependencies:
            reporters = "--reporters=default --reporters=jest-junit"
            env = {"JEST_JUNIT_OUTPUT_FILE": REPORT}
    command = manager.run(name, f"{once} {reporters}".strip())
    shown = f"{manager.name} run {name}"
    return Step(command, shown * (shown != command), env=env, report=reporters and REPORT)


def _script_in(line: Line) -> str:
    """The name, if the line is such as `npm run lint` or `yarn test`."""
    manager, words = line.words[0], [w for w in line.words[1:] if w not in ("-s", "--silent")]
    words = words[1:] if words[:1] in (["run"], ["run-script"]) else words
    return words[0] if manager in _LOCKS and words else ""


def _unwrapped(line: Line) -> str:
    words = line.words
    while words[1:] and (words[0] in _WRAPPERS or re.match(r"\w+=", words[0])):
        words = words[1:]
    return " ".join(words)
