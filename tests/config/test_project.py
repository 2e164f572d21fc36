import pytest

from tutti.config.project import Command, Project, load_project
from tutti.lib.errors import Refusal


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / ".tutti.yaml").write_text(text)
        return load_project(tmp_path)

    return load


def test_commands_are_text_or_blocks_and_survive_storage(load):
    project = load("""
setup: ["npm ci"]
checks:
  - pytest -k 'not slow'
  - {command: npm run, args: [e2e, "a && b", " "], when: FINAL, cwd: ./web/, timeoutMs: 5}
  - {name: Types, command: mypy, env: {CI: true}}
copy: [.env, ./certs/]
""")
    assert project == Project(
        configured=True,
        setup=[Command(name="npm ci", argv=["npm", "ci"], timeout_ms=1_800_000, when="always")],
        checks=[
            Command(name="pytest -k 'not slow'", argv=["pytest", "-k", "not slow"]),
            Command(
                name="npm run e2e 'a && b' ' ' (in web)",
                argv=["npm", "run", "e2e", "a && b", " "],
                cwd="web",
                timeout_ms=5,
                when="final",
            ),
            Command(name="Types", argv=["mypy"], env={"CI": "true"}),
        ],
        copy_patterns=[".env", "/certs/"],
        repairs=2,
    )
    assert Project.model_validate_json(project.model_dump_json()) == project


def test_an_empty_file_differs_from_none(load, tmp_path):
    assert load_project(tmp_path) == Project(configured=False, repairs=2)
    assert load("") == Project(configured=True, repairs=2)


def test_a_shell_can_be_asked_for(load):
    check = load("""checks:\n  - sh -c "a && echo $HOME | b"\n""").checks[0]
    assert check.argv == ["sh", "-c", "a && echo $HOME | b"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("make && make test", "`sh -c 'make && make test'`"),
        ("pytest|tee log", "`|` would not work"),
        ("pytest > log", "`>` would not work"),
        ("echo $HOME", "`$HOME` would not work"),
        ("|\n    make\n    make test", "List each command by itself"),
        ("CI=1 npm test", "env: {NAME: value}"),
        ("npm\u00a0test", "no-break space"),
        ("cd web", "cwd: FOLDER"),
        ("echo it's", "left open"),
        ('{command: ""}', "blank"),
        ("", "This entry is empty"),
        ("[npm, test]", "This must be a block"),
        ("{run: make}", "Did you mean `command`?"),
        ("{command: make, timeout: 5}", "Did you mean `timeoutMs`?"),
        ("{command: make, cwd: a/../..}", "outside the project"),
        ("{command: make, cwd: /tmp}", "outside the project"),
        ("{command: make, env: {A=1: x}}", "cannot name a variable"),
        ('"make\\0"', "NUL"),
    ],
)
def test_a_command_that_would_not_work_gets_the_fix(load, entry, expected):
    with pytest.raises(Refusal) as refused:
        load(f"checks:\n  - {entry}\n")
    assert "line 2: checks[0]" in refused.value.message
    assert expected in refused.value.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("keep: node_modules", "keep: This must be a list"),
        ("cache: [node_modules]", "Did you mean `keep`?"),
        ("keep: [../node_modules]", "outside the project"),
        ("keep: [~/.cache]", "outside the project"),
        ("keep: ['**']", "would keep every file"),
        ("keep: [.]", "would keep every file"),
        ("keep: ['']", "Name a file"),
        ("keep: ['web\\node_modules']", "Separate folders with `/`"),
        ("keep: ['$HOME/deps']", "Variables are not expanded"),
        ("setup: [{command: a, input: [b]}]", "Did you mean `inputs`?"),
        ("setup: [{command: a, inputs: ['*.{js,ts}']}]", "List each name by itself"),
        ("setup: [{command: a, inputs: ['lock[0-9']}]", "Close the `[`"),
        ("setup: [{command: a, parallel: true}]", "setup[0].parallel: Unknown key"),
        ("checks: [{command: a, parallel: 2}]", "Use true or false"),
        ("checks: [{command: a, junit: b.xml}]", "Did you mean `report`?"),
        ("checks: [{command: a, report: /tmp/junit.xml}]", "outside the project"),
    ],
)
def test_a_wrong_key_or_pattern_gets_its_line_and_the_fix(load, text, expected):
    with pytest.raises(Refusal) as refused:
        load(f"# Settings\n{text}\n")
    assert "line 2" in refused.value.message
    assert expected in refused.value.message


def test_nothing_outside_the_project_is_copied(load):
    with pytest.raises(Refusal, match=r"copy\[1\]: `\.\./\.env` is outside"):
        load("copy: [a, ../.env]")


@pytest.mark.parametrize("name", [".tutti.yml", "tutti.yaml", ".Tutti.YML", ".tutti.yaml.txt"])
def test_a_near_miss_is_named(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(Refusal) as refused:
        load_project(tmp_path)
    assert f"{name}. Rename it to .tutti.yaml" in refused.value.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("setup: [{command: a, inputs: [package.json yarn.lock]}]", "several names"),
        ("keep: [node_modules .venv]", "several names"),
        ("keep:\n  - *.egg-info", "for an alias"),
        ("keep: [*.egg-info]", "for an alias"),
        ("checks: [{command: a, report: true}]", "names no file"),
        ("checks: [{command: a, report: reports/}]", "names no file"),
        ("checks: [{command: a, cache: [node_modules]}]", "must be true or false"),
        ("checks:\n  - npm test\n    report: junit.xml", "takes no keys"),
        ("sandbox: {enabled: false}", "belongs in `config.yaml`"),
    ],
)
def test_what_would_be_misread_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(Refusal, match=cause):
        load(text)


def test_a_pattern_may_hold_spaces(load):
    names = ["My App/node_modules", "v1.2 docs/build", "a.txt\\ copy"]
    assert load("keep:\n" + "".join(f"  - {name}\n" for name in names)).keep == names
