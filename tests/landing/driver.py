"""Drives results on a real daemon."""

from dataclasses import dataclass

from tests.harness import Tutti
from tests.solo.driver import report, submit
from tests.waiting import until
from tutti.admin import doctor

CALLS_RESOLVE = (
    'for name in $(cat calls* 2>/dev/null); do grep -qx "$name" names || '
    '{ echo "$name is not defined"; exit 1; }; done'
)
"""A check that fails if a file `calls*` has a line that `names` lacks."""


def finished(tutti, script, **fields):
    """The result of a task, which has closed itself unless `close_policy` says otherwise."""
    fields = {"close_policy": "done"} | fields
    task = submit(tutti, f"{script}\n{report(summary='Did it.')}", **fields)
    task.until(state="closed" if fields["close_policy"] == "done" else "open", stage="ended")
    return Result(tutti, task.id)


@dataclass
class Result:
    tutti: Tutti
    id: str

    def get(self, query=""):
        return self.tutti.get(f"/v1/results/{self.id}{query}")

    def post(self, verb, token=None, **body):
        return self.tutti.http("POST", f"/v1/results/{self.id}/{verb}", body, token=token)

    def begin(self, verb, **body):
        reply = self.post(verb, **body)
        assert reply.status == 200, reply.body
        return reply.body["command"]["number"]

    def until(self, condition):
        wait = getattr(self.tutti, "until", until)
        return wait(lambda: condition(found := self.get()) and found)

    def ended(self, number, stage="ended"):
        def command():
            found = self.get(f"?command={number}")["command"]
            return found["stage"] in (stage, "ended") and found

        return getattr(self.tutti, "until", until)(command)

    def do(self, verb, outcome="done", **body):
        """What it says at its end."""
        command = self.ended(self.begin(verb, **body))
        assert command["outcome"] == outcome, command["summary"]
        return command["summary"]

    @property
    def branch(self):
        return self.get()["branch"]

    def commit(self, files):
        """As the user, on its branch."""
        before = self.tutti.git("branch", "--show-current")
        self.tutti.git("switch", "--quiet", self.branch)
        self.tutti.commit(files)
        self.tutti.git("switch", "--quiet", before)
        return self.tutti.git("rev-parse", self.branch)


def needs(tutti):
    return [each for each in tutti.get("/v1/inbox")["items"] if each["kind"] == "result"]


def problems(tutti):
    findings = doctor.examine(tutti.state, tutti.repo, daemon_runs=True)
    return [each for each in findings if each.status == "problem" and each.area != "Agents"]
