"""A real daemon with a state folder, a repository and a scripted agent of its own."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from urllib.parse import quote

import psutil
import yaml

from tests import forks
from tests.killing import kill_all
from tests.waiting import until
from tutti.agents.commands import COMMANDS
from tutti.config.listener import read_listener
from tutti.config.paths import StateDir

CLI = [sys.executable, "-P", "-m", "tutti"]
AGENT = [sys.executable, "-P", str(Path(__file__).with_name("scripted_agent.py"))]
ON = {"status": "active", "source": "slash_command"}
OFF = {"status": "inactive", "source": "badge_remove"}


def task(id, script=None, after=(), **fields):
    """A task of a plan. By default it writes a file named after itself."""
    content = f"$ {script or f'echo {id} > {id}.txt'}"
    defaults = {"permissionModeId": "full-access", "parallelizable": True}
    return (
        {"id": id, "title": f"Do {id}", "content": content, "dependsOn": list(after)}
        | defaults
        | fields
    )


def plan(*tasks, **fields):
    head = {"schema": "tutti-mode-plan/v1", "title": "A plan", "topicId": "default"}
    head |= {"execution": {"effect": 50, "speed": 50}, "tasks": list(tasks)} | fields
    return f"---\n{yaml.safe_dump(head, sort_keys=False)}---\nThe narrative.\n"


def wait_for_file(name):
    """Shell that blocks until the test calls `tutti.write(name)`."""
    return f'while [ ! -e "$SCRIPT/{name}" ]; do sleep 0.2; done'


@dataclass
class Reply:
    status: int
    body: object
    headers: dict

    @property
    def refusal(self):
        return self.status, self.body["error"]["reason"]

    @property
    def message(self):
        return self.body["error"]["developerMessage"]


class Tutti:
    def __init__(self, folder):
        self.folder = folder
        self.state = StateDir(folder / "state")
        self.repo, self.script = folder / "repo", folder / "script"
        for each in (self.state.root, self.repo, self.script, folder / "home"):
            each.mkdir(parents=True)
        # Only Git's folder is added, so that no agent on the developer's PATH is found by chance.
        path = dict.fromkeys([str(Path(shutil.which("git")).parent), "/usr/bin", "/bin"])
        self.env = {
            "HOME": str(folder / "home"),
            "PATH": os.pathsep.join(path),
            "LANG": "C.UTF-8",
            "TMPDIR": gettempdir(),
            "GIT_CONFIG_NOSYSTEM": "1",
            "TUTTI_STATE_DIR": str(self.state.root),
            "SCRIPT": str(self.script),
        }
        self.daemon = None
        self.daemon_module = "tutti"
        self.launcher = []
        self.configure()
        self.git("init", "--quiet", "--initial-branch=trunk")
        self.commit({"README.md": "Hello\n"})

    # Setting the scene

    def agents(self, command):
        # A daemon that a command started would not pass its own $SCRIPT on.
        env = {"SCRIPT": str(self.script)}
        return {
            id: {"provider": "acp", "command": command, "env": env | {"AGENT": id}}
            for id in ("one", "two")
        }

    def configure(self, **settings):
        agents = self.agents(AGENT)
        # Jobs that gave way would be starved by the other tests.
        usual = {"agents": agents, "notifications": {"desktop": False}, "jobNiceness": 0}
        usual |= {"sandbox": {"write": [str(self.script)]}}
        # A daemon that looks meanwhile must not find the file empty.
        (draft := self.folder / "config.draft").write_text(yaml.safe_dump(usual | settings))
        draft.replace(self.state.config)

    def git(self, *args, cwd=None):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *args]
        return subprocess.check_output(
            command, cwd=cwd or self.repo, env=self.env, text=True
        ).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)
        self.git("add", "--", *files)
        self.git("commit", "--quiet", "--message", "Change")

    def write(self, name, text=""):
        """A file for the scripted agent."""
        (self.script / name).write_text(text)

    # Processes

    @property
    def _marker(self):
        return self.state.root.with_suffix(".forked")

    def fork(self, call, *args, env=None, cwd=None):
        env, cwd = env or self.env, cwd or self.folder
        return forks.Forked(call, *args, env=env, cwd=cwd, marker=self._marker)

    def start(self, forked=True, workspace_id=None):
        self.state.listener.unlink(missing_ok=True)
        if forked:
            self.daemon = self.fork(forks.serve, self.daemon_module)
        else:
            quiet = subprocess.DEVNULL
            self.daemon = subprocess.Popen(
                [*self.launcher, *CLI, "serve"], env=self.env, cwd=self.folder, stdout=quiet
            )
        until(lambda: read_listener(self.state) or self.daemon.poll() is not None)
        self.workspace_id = workspace_id or self._register()
        return self

    def _register(self):
        return self.ok("POST", "/v1/workspaces", {"path": str(self.repo)})["workspace"]["id"]

    def kill(self, how=signal.SIGKILL):
        self.daemon.send_signal(how)
        self.daemon.wait()

    def processes(self):
        """Everything alive that belongs to this state folder."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("TUTTI_STATE_DIR") == str(self.state.root)
                ours = ours or forks.is_marked(process, self._marker)
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def close(self):
        while left := self.processes():
            kill_all(left)
        if self.daemon:
            self.daemon.wait()
        # Killed runners leave theirs, and each one makes every later sandbox slower to build.
        for link in self.state.root.glob("jobs/*/tmp"):
            if link.is_symlink() and link.readlink().name.startswith("tutti-"):
                shutil.rmtree(link.readlink(), ignore_errors=True)

    def cli(self, *args, env=None, cwd=None, input=""):
        """A fork, unless it has variables of its own: some count only when Python starts."""
        where = {"env": self.env | (env or {}), "cwd": cwd or self.repo}
        if env or "PYTHONPATH" in self.env:
            return subprocess.run(
                [*CLI, *args], input=input, capture_output=True, text=True, **where
            )
        with TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("in", "out", "errors")]
            for file, text in zip(files, [input, "", ""], strict=True):
                file.write_text(text)
            status = self.fork(forks.command, args, files, **where).wait()
            return subprocess.CompletedProcess(args, status, *map(Path.read_text, files[1:]))

    # HTTP

    def http(self, method, path, body=None, *, token=None, headers=None):
        """A path that does not start with a slash is inside the workspace."""
        listener = read_listener(self.state, last_known=True)
        path = path if path.startswith("/") else f"/v1/workspaces/{self.workspace_id}/{path}"
        headers = {"Authorization": f"Bearer {listener.token if token is None else token}"} | (
            headers or {}
        )
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection = http.client.HTTPConnection(listener.address, timeout=120)
        try:
            connection.request(method, path, data, headers)
            response = connection.getresponse()
            raw = response.read()
        finally:
            connection.close()
        is_json = raw and response.getheader("Content-Type") == "application/json"
        return Reply(
            response.status, json.loads(raw) if is_json else raw, dict(response.getheaders())
        )

    def ok(self, method, path, body=None):
        reply = self.http(method, path, body)
        assert reply.status < 300, reply.body
        return reply.body

    def get(self, path):
        return self.ok("GET", path)

    def invoke(self, words, session=None, token=None, **flags):
        """An agent command, with a turn's token or as the operator speaking for a session."""
        id = next(each.id for each in COMMANDS if each.words == words)
        body = {
            "input": {name.replace("_", "-"): value for name, value in flags.items()},
            "context": {"workspaceID": self.workspace_id, "agentSessionId": session or ""},
        }
        reply = self.http("POST", f"/v1/cli/commands/{id}/invoke", body, token=token)
        if reply.status == 200:
            reply.body = reply.body["output"]["value"]
        return reply

    # Conversations

    def open_session(self, text, mode=ON, **fields):
        id = str(uuid.uuid4())
        body = {
            "agentSessionId": id,
            "agentTargetId": "one",
            "permissionModeId": "full-access",
            "clientSubmitId": "first",
            "initialContent": [{"type": "text", "text": text}],
            "initialTuttiModeActivation": mode,
        }
        self.ok("POST", "agent-sessions", body | fields)
        return id

    def send(self, session, text, **fields):
        body = {"content": [{"type": "text", "text": text}], "clientSubmitId": str(uuid.uuid4())}
        return self.http("POST", f"agent-sessions/{quote(session, safe='')}/input", body | fields)

    def idle(self, session):
        """The session's turns, once none is open."""
        path = f"agent-sessions/{quote(session, safe='')}"
        return until(
            lambda: not (found := self.get(path))["session"]["activeTurnId"] and found["turns"]
        )

    def messages(self, session):
        return self.get(f"agent-sessions/{quote(session, safe='')}/messages")["messages"]

    def turns(self, **where):
        """What the scripted agent logged at the start of each of its turns."""
        return self._logged("turns.jsonl", where)

    def told(self, **where):
        """All that it was told. Whether a checkpoint comes as a wake or in a reply is a race."""
        records = self.turns(**where) + self._logged("next.jsonl", where)
        return "\n".join(each["prompt"] for each in records)

    def _logged(self, name, where):
        log = self.script / name
        lines = log.read_text().splitlines(keepends=True) if log.exists() else []
        records = [json.loads(line) for line in lines if line.endswith("\n")]
        return [each for each in records if where.items() <= each.items()]

    def held_turn(self, **fields):
        """A session whose turn runs until `write("release")`, and that turn's token."""
        session = self.open_session(f"$ {wait_for_file('release')}", **fields)
        return session, until(lambda: self.turns(session=session))[0]["token"]

    # Plans and executions

    def propose(self, text, **fields):
        """The workflow's snapshot, once an agent has proposed the plan and ended its turn."""
        self.write(name := f"{uuid.uuid4()}.md", text)
        session = self.open_session(
            f'$ tutti plan propose --request-id 1 --file "$SCRIPT/{name}"', **fields
        )
        (turn,) = self.idle(session)
        assert turn["outcome"] == "completed", turn["error"]
        return self.get(f"workflows?sourceSessionId={session}")["workflows"][0]

    def decide(self, workflow, decision, token=None, **fields):
        id, checkpoint = workflow["workflow"]["id"], workflow["checkpoints"][-1]["id"]
        path = f"workflows/{id}/checkpoints/{checkpoint}/decision"
        return self.http(
            "POST", path, {"decision": decision, "decidedBy": "test", **fields}, token=token
        )

    def accept(self, workflow, **fields):
        reply = self.decide(workflow, "accepted", **fields)
        assert reply.status == 200, reply.body
        return Execution(
            self, reply.body["operations"][-1]["issueId"], workflow["workflow"]["sourceSessionId"]
        )

    def run(self, *tasks, **fields):
        return self.accept(self.propose(plan(*tasks, **fields)))


@dataclass
class Execution:
    tutti: Tutti
    id: str
    source: str | None = None

    def snapshot(self):
        return self.tutti.get(f"tutti-executions/{self.id}")

    def post(self, action, body=None):
        return self.tutti.http("POST", f"tutti-executions/{self.id}/{action}", body)

    def until(self, condition, seconds=200):
        try:
            return until(lambda: condition(found := self.snapshot()) and found, seconds)
        except AssertionError:
            raise AssertionError(json.dumps(self.snapshot(), indent=1)) from None

    def reaches(self, status):
        return self.until(lambda found: found["execution"]["status"] == status)

    def at(self, kind, task=None):
        """The snapshot, once that checkpoint is active."""

        def is_active(found):
            active = found["activeCheckpoint"]
            return active and active["kind"] == kind and task in (None, active["subjectTaskId"])

        return self.until(is_active)

    def command(self, verb, **flags):
        """Act as the source at the active checkpoint. For use with a `silent` agent."""
        execution = self.snapshot()["execution"]
        fence = {
            "issue_id": self.id,
            "checkpoint_id": execution["activeCheckpointId"] or "none",
            "expected_graph_revision": execution["graphRevision"],
            "request_id": str(uuid.uuid4()),
        }
        return self.tutti.invoke(f"plan issue {verb}", **{"session": self.source} | fence | flags)

    def runs(self):
        """The latest Run of each task."""
        return {
            run["taskId"]: run
            for run in reversed(self.tutti.get(f"issues/{self.id}")["recentRuns"])
        }

    def files(self):
        """The files on the result branch, with their text."""
        branch = self.snapshot()["execution"]["resultBranch"]
        names = self.tutti.git("ls-tree", "-r", "-z", "--name-only", branch).split("\0")
        return {name: self.tutti.git("show", f"{branch}:{name}") for name in names if name}
