import json
import re
from pathlib import Path

import pytest
import yaml

from tests.git.checkouts import Checkout
from tutti.autopilot.config import choose, load_file
from tutti.autopilot.settings import Profile
from tutti.autopilot.starter import write_starter
from tutti.config.paths import StateDir
from tutti.lib.errors import Refusal

PROJECT = {
    "id": "widgets",
    "checkout": "widgets",
    "hosting": {"provider": "github", "repository": "acme/widgets"},
    "gitIdentity": {"name": "Robot", "email": "robot@example.invalid"},
    "agent": {"provider": "codex"},
}


@pytest.fixture
def load(tmp_path):
    def load(*changes, **top):
        projects = [PROJECT | each for each in changes or [{}]]
        (path := tmp_path / "a.yaml").write_text(
            yaml.safe_dump({"id": "mine", "projects": projects} | top)
        )
        return load_file(path)

    return load


def test_the_defaults(load, tmp_path):
    (project,) = load({"validation": [{"command": "npm", "args": ["test"]}]}).projects
    assert project.checkout == str(tmp_path / "widgets")
    assert (project.labels, project.base_branch, project.remote) == (
        *(["ready-for-agent"], "main", "origin"),
    )
    assert (project.branch_for(7, 2, "id"), project.poll_interval_ms) == ("agent/7-2", 30_000)
    assert (project.validation[0].timeout_ms, project.stages.review.timeout_ms) == (300_000, 1.8e6)
    assert (project.workspace, project.concurrency, project.max_repairs) == ("worktree", 1, 2)
    assert (project.max_attempts_per_day, project.trust_authors) == (20, "members")
    assert not project.status_comments


def test_an_agent_workflows_file_loads_with_a_notice_for_each_needless_key(tmp_path):
    copilot = {
        "provider": "copilot",
        "model": None,
        "context": {"backgroundCompactionThreshold": 0.7},
    }
    project = PROJECT | {
        "stages": {"review": {"profile": copilot, "skills": [], "prompt": "😀: null"}}
    }
    file = {"id": "a", "databaseUrlEnv": "URL", "stateDirectory": ".x", "projects": [project]}
    text = json.dumps(file, indent="\t").replace("\n", "\r\n")
    (path := tmp_path / "agent-workflows.json").write_text(text, "utf-8-sig")
    loaded = load_file(path)
    assert [each.split("`")[1] for each in loaded.notices] == ["databaseUrlEnv", "stateDirectory"]
    review = loaded.projects[0].stages.review
    assert (review.profile.context.buffer_exhaustion_threshold, review.prompt) == (0.95, "😀: null")
    assert review.profile.model == ""


def test_the_top_of_the_file_sets_what_a_project_does_not(load, tmp_path):
    other = {"id": "other", "checkout": "other", "maxRepairs": 2}
    file = load({}, other, maxRepairs=0, workflow="flows.py:mine")
    assert [each.max_repairs for each in file.projects] == [0, 2]
    assert [each.workflow for each in choose(file, ["other"])] == [f"{tmp_path}/flows.py:mine"]
    with pytest.raises(Refusal, match="Use one of: widgets, other"):
        choose(file, ["third"])


def test_a_stage_inherits_the_profile_unless_it_names_another_agent():
    default = Profile(provider="codex", model="big", reasoning_effort="high")
    assert Profile(model="small").over(default) == default.model_copy(update={"model": "small"})
    assert Profile(provider="codex").over(default) == default
    for other in Profile(provider="copilot"), Profile(agent_target_id="mine"):
        assert other.over(default) == other


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([{"lables": ["x"]}], "Did you mean `labels`"),
        ([{"labels": []}], "This list is empty"),
        ([{"id": "my project"}], "letters, digits"),
        ([{"branchTemplate": "agent/{attempt}"}], "Use {issue}"),
        ([{"branchTemplate": "{issue}-{title.__class__}"}], "no other braces"),
        ([{"branchTemplate": "a b/{issue}"}], "cannot name a Git branch"),
        ([{"baseBranch": "--force"}], "cannot name a Git branch"),
        ([{"pollIntervalMs": 30}], "at least 100"),
        ([{"workspace": "checkout", "concurrency": 2}], "one attempt at a time"),
        ([{"workspace": "docker"}], "Use `worktree`, `checkout`"),
        ([{"workflow": "flows.py"}], "flows.py:careful"),
        ([{"validation": ["npm ci && npm test"]}], "without a shell"),
        ([{"hosting": None}], "hosting: This key is required"),
        ([{"agent": {"model": "big"}}], "Name a `provider`"),
        ([{"agent": {"context": {"bufferExhaustionThreshold": 0.5}}}], "lower than"),
        ([{}, {"checkout": "other"}], "Two projects have the id"),
        ([{}, {"id": "other", "checkout": "widgets/../widgets"}], "share the checkout"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(load, changes, message):
    with pytest.raises(Refusal) as refused:
        load(*changes)
    assert message in refused.value.message


@pytest.mark.parametrize(
    ("name", "address", "identity"),
    [
        ("a.yaml", "git@github.com:acme/widgets.git", "github:https://github.com/acme/widgets"),
        ("a.json", "https://me:secret@gitlab.com/a/b/c", "gitlab:https://gitlab.com/a/b/c"),
    ],
)
def test_the_starter_loads_and_never_overwrites(tmp_path, name, address, identity):
    checkout, path = Checkout.init(tmp_path / "My Widgets"), tmp_path / name
    checkout.git("remote", "add", "origin", address)
    write_starter(path, checkout.path, StateDir(tmp_path / "state"))
    (project,) = load_file(path).projects
    assert (project.id, project.hosting.identity) == ("my-widgets", identity)
    assert "secret" not in path.read_text()
    with pytest.raises(Refusal, match="left alone"):
        write_starter(path, checkout.path, StateDir(tmp_path / "state"))


@pytest.mark.parametrize(
    ("address", "origin"),
    [
        ("https://codeberg.org/acme/widgets.git", "https://codeberg.org"),
        (
            "https://me:secret@gitlab.example.com:8443/acme/widgets",
            "https://gitlab.example.com:8443",
        ),
        ("git@github.com-work:acme/widgets.git", "the forge's web address"),
    ],
)
def test_the_starter_aims_no_token_at_a_host_that_nobody_named(tmp_path, address, origin):
    checkout, state = Checkout.init(tmp_path / "widgets"), StateDir(tmp_path)
    checkout.git("remote", "add", "origin", address)
    path = tmp_path / "a.yaml"
    assert not write_starter(path, checkout.path, state)
    assert f"origin: {origin}\n" in path.read_text()
    with pytest.raises(Refusal, match="provider"):
        load_file(path)

    state.config.write_text(
        "forges: [{provider: gitlab, origin: 'https://work.example.com:8443', "
        "repository: acme/widgets, tokenEnv: WORK}]"
    )
    path.unlink()
    assert write_starter(path, checkout.path, state)
    hosting = load_file(path).projects[0].hosting
    assert (hosting.origin, hosting.token_env) == ("https://work.example.com:8443", "WORK")


def test_the_manuals_example_loads_and_the_manual_names_every_key(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/autopilot.md").read_text()
    (path := tmp_path / "a.yaml").write_text(re.search("```yaml\n(.*?)```", manual, re.DOTALL)[1])
    (project,) = load_file(path).projects
    assert project.status_comments
    assert [key for key in project.model_dump() if f"`{key}`" not in manual] == []
