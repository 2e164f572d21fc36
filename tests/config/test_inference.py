"""What `tutti init` writes, for each kind of project."""

import json
import shlex

import pytest

from tutti.config.inference import Folder, suggest
from tutti.config.programs import missing_programs
from tutti.config.project import load_project

PROGRAMS = ("uv", "poetry", "pnpm", "yarn", "bun")
PIP = ".venv/bin/python -m pip install"
PYTEST = "python -m pytest --junitxml=__pycache__/junit.xml"
PACKAGE = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "sample"\n'


def package(**scripts):
    return json.dumps({"scripts": {name.replace("_", ":"): s for name, s in scripts.items()}})


def workflow(*commands, on="pull_request", **job):
    steps = [{"run": each} for each in commands]
    text = json.dumps({"on": [on], "jobs": {"ci": job | {"steps": steps}}})
    return {".github/workflows/ci.yml": text}


def lines(commands):
    return [shlex.join(each.argv) + f" @{each.cwd}" * (each.cwd != ".") for each in commands]


@pytest.fixture
def init(tmp_path):
    def init(files, programs=PROGRAMS, untracked=()):
        folder, bin = tmp_path / "project", tmp_path / "bin"
        written = {folder / name: text for name, text in files.items()}
        for path, text in (written | {bin / name: "" for name in programs}).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)
        folder.mkdir(exist_ok=True)
        init.draft = suggest(Folder(folder, set(files), set(untracked), str(bin)))
        (folder / ".tutti.yaml").write_text(init.draft.text)
        return load_project(folder)

    return init


SCRIPTS = package(test="mocha", lint="eslint .")
NPM = ["npm install --no-package-lock"]
KINDS = {
    "nothing": ({}, [], []),
    "npm": (
        {"package.json": SCRIPTS, "package-lock.json": ""},
        ["npm ci"],
        ["npm run lint", "npm run test"],
    ),
    "pnpm, saved with a BOM": (
        {"package.json": "\ufeff" + SCRIPTS, "pnpm-lock.yaml": ""},
        ["pnpm install --frozen-lockfile"],
        ["pnpm run lint", "pnpm run test"],
    ),
    "a broken manifest": (
        {"package.json": "{", "yarn.lock": "__metadata:"},
        ["yarn install --immutable"],
        [],
    ),
    "npm's placeholder": ({"package.json": package(test="echo Error: no test specified")}, NPM, []),
    "a script that another runs": (
        {"package.json": package(test="npm run lint && mocha", lint="eslint .")},
        NPM,
        ["npm run test"],
    ),
    "a linter that rewrites": (
        {"package.json": package(test="mocha", lint="npm run mend", mend="eslint --fix .")},
        NPM,
        ["npm run test"],
    ),
    "a linter that nothing installs": (
        {"package.json": SCRIPTS, "package-lock.json": '{"packages": {"node_modules/mocha": {}}}'},
        ["npm ci"],
        ["npm run test"],
    ),
    "a watcher that has a twin": (
        {"package.json": package(test="nodemon -x mocha", test_ci="mocha")},
        NPM,
        ["npm run test:ci"],
    ),
    "a watcher that can be told": (
        {"package.json": package(test="jest --watchAll")},
        NPM,
        ["npm run test -- --watch=false --watchAll=false"],
    ),
    "the scripts that CI runs": (
        {"package.json": package(test="mocha", lint="xo", check_api="x", test_e2e="x", deploy="x")}
        | workflow("npm ci", "npm run check:api && npm test", "npm run test:e2e\nnpm run deploy"),
        NPM,
        ["npm run check:api", "npm run test"],
    ),
    "a pnpm workspace with no scripts at its top": (
        {
            "package.json": "{}",
            "pnpm-lock.yaml": "",
            "pnpm-workspace.yaml": "packages: ['packages/**', '!packages/old']",
            "packages/a/package.json": package(test="mocha", build="tsc"),
            "packages/old/package.json": package(lint="eslint ."),
        },
        ["pnpm install --frozen-lockfile"],
        ["pnpm --recursive --if-present run build", "pnpm --recursive --if-present run test"],
    ),
    "scripts at the top whose members rewrite, or drive a browser": (
        {
            "package.json": package(
                lint="turbo run lint", test="pnpm -r test", build="turbo build"
            ),
            "pnpm-workspace.yaml": "packages: [web]",
            "web/package.json": package(lint="biome check --write", test="playwright test"),
        },
        ["pnpm install --no-frozen-lockfile"],
        ["pnpm run build"],
    ),
    "an npm workspace": (
        {"package.json": '{"workspaces": ["./a/"]}', "a/package.json": package(test="mocha")},
        NPM,
        ["npm run test --workspaces --if-present"],
    ),
    "uv, with a group for tests": (
        {
            "pyproject.toml": PACKAGE + '[dependency-groups]\ntests = ["pytest"]\ndocs = ["x"]',
            "uv.lock": "",
            "tests/test_a.py": "",
        },
        ["uv sync --all-extras --group=tests"],
        [f"uv run --no-sync {PYTEST}"],
    ),
    "Poetry, with unittest": (
        {"poetry.lock": "", "tests/test_a.py": ""},
        ["poetry install", "poetry run python -m pip install pytest"],
        [f"poetry run {PYTEST}"],
    ),
    "linters that CI runs through a task runner": (
        {
            "pyproject.toml": '[dependency-groups]\ndev = ["pytest", "ruff"]\n'
            '[tool.poe.tasks]\nlint = "ruff check ${PWD}"\nmend = "ruff check --fix"',
            "uv.lock": "",
            "test_a.py": "",
        }
        | workflow("uv run poe mend", "uv run poe lint", "uvx black --check .", "mypy")
        | {".gitlab-ci.yml": "test:\n  script: [uv run pytest --cov -m 'not slow']"},
        ["uv sync --all-extras"],
        [
            "uv run --no-sync python -m ruff check",
            "uv run --no-sync python -m pytest -m 'not slow' --junitxml=__pycache__/junit.xml",
        ],
    ),
    "Cargo and Go": (
        {"Cargo.toml": "", "go.mod": "", "Makefile": "test:"},
        [],
        ["cargo test --workspace", "go vet ./...", "go test ./..."],
    ),
    "Cargo, with CI": (
        {"Cargo.toml": ""} | workflow("cargo fmt --check", "cargo test --all-features"),
        [],
        ["cargo fmt --check", "cargo test --workspace --all-features"],
    ),
    "Go, with a Gemfile and no Rakefile": (
        {"go.mod": "", "Gemfile": "", "test/smoke.rb": "", "requirements.txt": "mkdocs"},
        [],
        ["go vet ./...", "go test ./..."],
    ),
    "a Go workspace": (
        {"go.work": "use (\n\t./a\n)\nuse ./b", "a/go.mod": "", "b/go.mod": ""}
        | workflow("go test ./a/..."),
        [],
        ["go build ./... @a", "go test ./... @a", "go build ./... @b", "go test ./... @b"],
    ),
    "Ruby": (
        {"Gemfile": "", "Rakefile": "Rake::TestTask.new", "test/a_test.rb": ""},
        ["bundle config set --local path .bundle", "bundle install"],
        ["bundle exec rake test"],
    ),
    "projects in folders": (
        {"api/go.mod": "", "apps/web/package.json": SCRIPTS, "docs/package.json": SCRIPTS},
        [f"{NPM[0]} @apps/web"],
        [
            "npm run lint @apps/web",
            "npm run test @apps/web",
            "go vet ./... @api",
            "go test ./... @api",
        ],
    ),
    "Make": ({"Makefile": "lint := x\ntest: all\n"}, [], ["make test"]),
    "Make, where one goal runs the others": (
        {"Makefile": "check: lint test\r\nlint:\r\n\tx\r\ntest:\r\n\ty\r\n"},
        [],
        ["make check"],
    ),
    "Make, with a linter that rewrites": (
        {"Makefile": "lint:\n\t@ruff check --fix\ntest:\n\tx\n"},
        [],
        ["make test"],
    ),
    "just": ({"justfile": "test *args:\n  x {{args}}\n"}, [], ["just test"]),
    "Task": ({"Taskfile.yml": "tasks: {test: {cmds: [x]}}"}, [], ["task test"]),
    "a script that CI runs": (
        {"ci/check.sh": "", "ci/deploy.sh": ""} | workflow("./ci/deploy.sh", "./ci/check.sh"),
        [],
        ["./ci/check.sh"],
    ),
    "a workflow that is not for changes": (
        {"ci/check.sh": ""} | workflow("./ci/check.sh", on="schedule"),
        [],
        [],
    ),
}


@pytest.mark.parametrize(("files", "setup", "checks"), KINDS.values(), ids=KINDS)
def test_setup_and_checks_follow_from_what_the_project_says(init, files, setup, checks):
    project = init(files)
    assert (lines(project.setup), lines(project.checks)) == (setup, checks)


TOX = """\
[testenv]
deps =
    dj52: Django>=5.2,<5.3
    freezegun  # for the clock
setenv =
    DJANGO_SETTINGS_MODULE = tests.settings
commands =
    coverage run --source app -m django test {posargs}
    coverage report
"""
DJANGO = {
    "a site": (
        {"manage.py": "", "requirements.txt": "Django", "shop/tests.py": ""},
        "-r requirements.txt",
        ".venv/bin/python manage.py test --noinput",
    ),
    "a site below its requirements": (
        {"src/manage.py": "", "requirements/base.txt": "", "requirements/local.txt": ""},
        "-r requirements/base.txt -r requirements/local.txt",
        "../.venv/bin/python manage.py test --noinput @src",
    ),
    "a site that uses pytest": (
        {"manage.py": "", "requirements.txt": "pytest-django", "shop/test_a.py": ""},
        "-r requirements.txt",
        f".venv/bin/{PYTEST}",
    ),
    "an application": (
        {"pyproject.toml": PACKAGE, "tox.ini": TOX, "example/manage.py": ""},
        "-e . freezegun",
        ".venv/bin/python -m django test",
    ),
    "a framework with its own runner": (
        {"pyproject.toml": PACKAGE, "tests/runtests.py": "", "tests/basic/test_a.py": ""},
        "-e .",
        ".venv/bin/python tests/runtests.py",
    ),
    "the same, with CI for several databases": (
        {"pyproject.toml": PACKAGE, "tests/runtests.py": "", "postgres.txt": ""}
        | workflow("python tests/runtests.py --selenium=chrome -v2", "python tests/runtests.py -v2")
        | {".travis.yml": "services: [postgresql]\ninstall: pip install -r postgres.txt"},
        "-e .",
        ".venv/bin/python tests/runtests.py -v2",
    ),
    "the same, through tox": (
        {
            "pyproject.toml": PACKAGE,
            "tests/runtests.py": "",
            "tests/requirements/py3.txt": "",
            "tests/requirements/oracle.txt": "",
            "tox.ini": "[testenv]\ndeps =\n  py{3,312}: -rtests/requirements/py3.txt\n"
            "  oracle: -rtests/requirements/oracle.txt\n"
            "changedir = tests\ncommands = {envpython} runtests.py {posargs}",
        },
        "-e . -r tests/requirements/py3.txt",
        "../.venv/bin/python runtests.py @tests",
    ),
}


@pytest.mark.parametrize(("files", "installed", "check"), DJANGO.values(), ids=DJANGO)
def test_django_is_tested_by_the_runner_that_the_project_uses(init, files, installed, check):
    project = init(files)
    make, hide, install = lines(project.setup)
    assert (make, install) == ("python3 -m venv --clear .venv", f"{PIP} {installed}")
    assert ".venv/.gitignore" in hide
    assert lines(project.checks) == [check]
    if files.get("tox.ini") == TOX:
        assert project.checks[0].env == {"DJANGO_SETTINGS_MODULE": "tests.settings"}


def test_django_collects_static_files_if_its_pages_need_their_manifest(init):
    storage = 'BACKEND = "whitenoise.storage.CompressedManifestStaticFilesStorage"'
    project = init({"manage.py": "", "shop/settings.py": storage})
    assert lines(project.setup)[-1] == ".venv/bin/python manage.py collectstatic --noinput"


WORKSPACE = {
    "pyproject.toml": '[dependency-groups]\ndev = ["pytest>=8"]\n'
    '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/old"]',
    "uv.lock": "",
    **{f"libs/{name}/pyproject.toml": PACKAGE for name in ("a", "b", "old")},
    **{f"libs/{name}/tests/test_it.py": "" for name in ("a", "b")},
}


def test_a_uv_workspace_installs_every_member_and_tests_each_by_itself(init):
    project = init(WORKSPACE)
    assert lines(project.setup) == ["uv sync --all-packages --all-extras"]
    assert lines(project.checks) == [f"uv run --no-sync {PYTEST} @libs/{name}" for name in "ab"]
    assert (project.setup[0].inputs, project.keep[0]) == (["pyproject.toml", "/uv.lock"], "/.venv")

    settings = '\n[tool.pytest.ini_options]\ntestpaths = ["libs/a/tests"]'
    project = init(WORKSPACE | {"pyproject.toml": WORKSPACE["pyproject.toml"] + settings})
    assert [check.cwd for check in project.checks] == [".", "libs/b"]


def test_without_uv_pip_installs_the_same_and_that_is_said(init):
    project = init(WORKSPACE, programs=[])
    assert lines(project.setup)[-1] == f"{PIP} -e ./libs/a -e ./libs/b 'pytest>=8'"
    assert lines(project.checks) == [f"../../.venv/bin/{PYTEST} @libs/{name}" for name in "ab"]
    assert "uv is not on PATH" in init.draft.notes[0]


def test_without_pnpm_npx_fetches_the_version_that_the_project_names(init):
    manifest = json.dumps({"packageManager": "pnpm@9.1.0+sha512.ab", "scripts": {"test": "x"}})
    project = init({"package.json": manifest}, programs=[])
    assert lines(project.checks) == ["npx --yes --package=pnpm@9.1.0 pnpm run test"]


def test_plain_python_gets_its_extra_for_tests_and_its_own_programs(init):
    extras = '[project.optional-dependencies]\ntest = ["pytest"]\ndev = ["x"]\n[project.scripts]'
    project = init({"pyproject.toml": PACKAGE + extras, "tests/test_a.py": ""})
    assert lines(project.setup)[-1] == f"{PIP} -e '.[test]'"
    assert project.checks[0].argv == ["sh", "-c", f". .venv/bin/activate && {PYTEST}"]


def test_a_file_that_no_commit_holds_is_copied_or_not_relied_on(init):
    files = {"package.json": SCRIPTS, "package-lock.json": "", ".env": "", ".env.test": ""}
    project = init(files, untracked=["package-lock.json", ".env"])
    assert (lines(project.setup), project.copy_patterns) == (NPM, [".env"])


def test_shortcuts_are_written_where_they_are_safe(init):
    scripts = package(lint="eslint .", typecheck="tsc --noEmit", test="vitest", prepare="husky")
    project = init({"package.json": scripts, "package-lock.json": "", "db/schema.prisma": ""})
    assert project.setup[0].inputs == ["package.json", "/package-lock.json", "*.prisma"]
    assert project.keep == ["node_modules"]
    assert [check.parallel for check in project.checks] == [True, True, False]
    assert project.checks[-1].argv[-1] == f"--outputFile.junit={project.checks[-1].report}"


def test_no_shortcut_is_written_that_could_hide_a_failure(init):
    scripts = package(
        postinstall="node generate.js", typecheck="tsc -b", test="vitest && node more.js"
    )
    project = init({"package.json": scripts})
    assert project.setup[0].inputs == []
    assert [(check.parallel, check.report) for check in project.checks] == [(False, "")] * 2

    compiled = {"setup.py": "setup(ext_modules=[x])", "pytest.ini": "[pytest]\naddopts = -x"}
    project = init(compiled | {"test_a.py": ""})
    assert (project.keep, project.setup[-1].inputs, project.checks[0].report) == ([], [], "")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[1, 2",
        "[]",
        '{"scripts": [], "workspaces": [1, "", "!"]}',
        "tool = 1\nproject = 2",
        "on: push\njobs: &a [*a, *a]",
        "[testenv]\ncommands = 'open",
        '{"scripts": {"test": "-s"}}',
    ],
)
def test_files_that_make_no_sense_still_give_valid_settings(init, text):
    names = ["package.json", "pyproject.toml", "tox.ini", "pnpm-workspace.yaml", "Taskfile.yml"]
    assert init(dict.fromkeys([*names, ".gitlab-ci.yml", "test_a.py"], text)).checks


def test_a_missing_program_is_named_unless_setup_may_make_it(tmp_path):
    (tmp_path / ".tutti.yaml").write_text(
        "setup: [./bootstrap, absent install]\nchecks: [.venv/bin/pytest, absent test, sh -c true]"
    )
    first, second = missing_programs(load_project(tmp_path), tmp_path, "/usr/bin:/bin")
    assert "needs ./bootstrap, which is missing" in first
    assert second.startswith("`absent install` needs absent, which is not on PATH")


@pytest.mark.parametrize(
    ("files", "run"),
    [
        ({"package.json": package(test="mocha", start="node app.js")}, "npm run start"),
        (
            {"web/package.json": package(test="vitest run", dev="vite")},
            "sh -c 'exec npm run dev -- --port=$TUTTI_PORT' @web",
        ),
        (
            {"manage.py": "", "requirements.txt": "django", "app/tests.py": ""},
            "sh -c 'exec .venv/bin/python manage.py runserver $TUTTI_PORT'",
        ),
        ({"Cargo.toml": "", "src/main.rs": ""}, "cargo run"),
        ({"Cargo.toml": "", "src/lib.rs": ""}, None),
    ],
)
def test_what_starts_the_project_is_written_with_its_port(init, files, run):
    found = init(files, programs=()).run
    assert (found and lines([found])[0]) == run
