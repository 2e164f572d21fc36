"""Shows a plan, and asks the person at the terminal for a decision."""

import shlex

import click
from rich.markdown import Markdown

from tutti.cli.base import Failure, Json, printable, working
from tutti.cli.client import Client
from tutti.cli.render import screen
from tutti.cli.render.revisions import revision_changes

_SETTINGS = ("model", "permissionModeId", "reasoningEffort")


class Review:
    """A plan under review in the terminal."""

    def __init__(
        self, client: Client, workspace: str, snapshot: Json, overrides: dict[str, Json]
    ) -> None:
        """`overrides` holds the user's reassignments by task, from one revision to the next."""
        self._client, self._workspace, self._snapshot = client, workspace, snapshot
        self._path = f"{workspace}/workflows/{snapshot['workflow']['id']}"
        self._preview = client.get(f"{self._path}/preview")
        self._overrides = overrides
        tasks = {task["taskId"]: task for task in self._preview["tasks"]}
        self._lapsed = [overrides.pop(id)["taskId"] for id in list(overrides) if id not in tasks]
        for id, chosen in overrides.items():
            _assign(tasks[id], chosen)

    def show(self) -> None:
        revision = self._snapshot["revisions"][-1]
        document = revision["document"]
        suffix = f" (revision {revision['sequence']})" if revision["sequence"] > 1 else ""
        screen.heading(f"Plan: {document['title']}{suffix}")
        screen.indented(Markdown(printable(document["markdownBody"]), hyperlinks=False))
        screen.say("")
        self._show_tasks()
        screen.say("")
        screen.indented(screen.table(["", ""], self._terms(document)))
        self._show_changes()

    def ask(self) -> None:
        """Returns once a decision is recorded, here or elsewhere."""
        while True:
            screen.say("\n[a]pprove  [d]etails  [e]dit an assignment  [r]equest changes  [c]ancel")
            choice = ask("Your decision").lower()
            try:
                if choice in ("a", "approve"):
                    return self.decide("accepted")
                if choice in ("r", "request changes"):
                    return self.decide("rejected", ask("What should change?"))
                if choice in ("c", "cancel"):
                    return self.decide("canceled")
                if choice in ("e", "edit"):
                    self._reassign()
                elif choice in ("d", "details"):
                    self._show_details()
            except Failure as failure:
                screen.say(failure.message, style="red")
                if failure.reason in (
                    "workspace_workflow_decision_conflict",
                    "workspace_workflow_not_found",
                ):
                    return None

    def decide(self, decision: str, reason: str = "", by: str = "user") -> None:
        checkpoint = self._snapshot["checkpoints"][-1]["id"]
        overrides = list(self._overrides.values()) if decision == "accepted" else []
        body = {
            "decision": decision,
            "decidedBy": by,
            "reason": reason,
            "taskAssignments": overrides,
        }
        self._client.post(f"{self._path}/checkpoints/{checkpoint}/decision", body)

    def _show_tasks(self) -> None:
        def row(task: Json) -> list[str]:
            model = " ".join(
                filter(None, [task["model"] or task["defaultModel"], task["reasoningEffort"]])
            )
            where = (
                f"in place: {task['executionDirectory'] or 'this folder'}"
                if task["runsInPlace"]
                else ""
            )
            return [
                task["taskId"],
                "\n".join(filter(None, [task["title"], where])),
                ", ".join(task["dependencyTaskIds"]) or "-",
                "yes" if task["parallelizable"] else "no",
                task["agentTargetId"] + (f" ({model})" if model else ""),
                task["permissionModeId"] or task["defaultPermissionModeId"] or "the agent's own",
            ]

        columns = ["Task", "Title", "After", "Parallel", "Agent", "Permissions"]
        screen.indented(screen.table(columns, map(row, self._preview["tasks"])))

    def _show_changes(self) -> None:
        *earlier, current = self._snapshot["revisions"]
        if earlier and (before := earlier[-1]["document"]):
            screen.heading(f"Changed since revision {earlier[-1]['sequence']}")
            lines = [
                *(list(revision_changes(before, current["document"])) or ["Nothing changed."]),
                *(f"Your reassignment of {id} holds." for id in self._overrides),
                *(f"Your reassignment of {id} went with that task." for id in self._lapsed),
            ]
            screen.indented(screen.text("\n".join(lines)))

    def _show_details(self) -> None:
        for task in self._preview["tasks"]:
            screen.heading(f"{task['taskId']}: {task['title']}")
            screen.indented(screen.text(task["content"] or "No further instructions."))

    def _terms(self, document: Json) -> list[tuple[str, str]]:
        footing = self._preview["footing"]
        project, base = footing["project"], footing["baseCommit"]
        rows = [("Base", f"{base[:10]}, {footing['baseLabel']}" if base else footing["baseLabel"])]
        if count := footing["leftOutCount"]:
            names = ", ".join(footing["leftOutFiles"][:8]) + (
                f" and {count - 8} more" if count > 8 else ""
            )
            rows.append(("Left out", f"uncommitted: {names} (`tutti run --wip` includes them)"))
        if untracked := footing["untrackedFiles"]:
            rows.append(("Included", f"untracked, and will be committed: {', '.join(untracked)}"))
        rows += [("Setup", shlex.join(each["argv"])) for each in project["setup"]]
        rows += [("Copied", ", ".join(project["copyPatterns"]))] * bool(project["copyPatterns"])
        for check in project["checks"]:
            rows.append(
                ("Check", shlex.join(check["argv"]) + " (at the end)" * (check["when"] == "final"))
            )
        if not project["checks"]:
            rows.append(("Checks", "none, so nothing will be checked (`tutti init` writes some)"))
        if document["budget"]["mode"] == "fixed":
            rows.append(("Budget", f"{document['budget']['tokenLimit']:,} tokens"))
        sandbox = self._client.get("/v1/sandbox")
        rows.append(("Sandbox", "\n".join([sandbox["summary"], *sandbox["gaps"]])))
        reviewer = document["review"]["agentTargetId"]
        return [*rows, ("Review", f"independent, by {reviewer}" if reviewer else "by the planner")]

    def _reassign(self) -> None:
        tasks = {task["taskId"]: task for task in self._preview["tasks"]}
        task = tasks[_choose("Task", list(tasks), None)]
        agents = self._invoke("list")["agents"]
        usable = [each["id"] for each in agents if each["availability"]["status"] == "available"]
        agent = _choose("Agent", usable, task["agentTargetId"])
        kept = task if agent == task["agentTargetId"] else dict.fromkeys(_SETTINGS, "")
        chosen = {"taskId": task["taskId"], "agentTargetId": agent, "modelPlanId": ""}

        def setting(label: str, key: str, config: Json, choices: list[Json]) -> None:
            ids = [each["id"] for each in choices]
            default = next(
                (each for each in (kept[key], config["defaultValue"]) if each in ids), None
            )
            chosen[key] = _choose(label, ids, default) if ids else ""

        models = self._invoke("composer-options", {"agent-id": agent})["modelConfig"]
        setting("Model", "model", models, models["options"])
        options = self._invoke("composer-options", {"agent-id": agent, "model": chosen["model"]})
        setting(
            "Effort",
            "reasoningEffort",
            options["reasoningConfig"],
            options["reasoningConfig"]["options"],
        )
        setting(
            "Permissions",
            "permissionModeId",
            options["permissionConfig"],
            options["permissionConfig"]["modes"],
        )
        self._overrides[task["taskId"]] = chosen
        _assign(task, chosen)
        screen.say("")
        self._show_tasks()

    def _invoke(self, verb: str, flags: Json | None = None) -> Json:
        body = {
            "input": flags or {},
            "context": {"workspaceID": self._workspace.rpartition("/")[2]},
        }
        with working("Asking for the options"):
            value: Json = self._client.post(
                f"/v1/cli/commands/agent-context.agent.{verb}/invoke", body
            )["output"]["value"]
        return value


def _assign(task: Json, chosen: Json) -> None:
    task |= chosen | {"defaultModel": "", "defaultPermissionModeId": ""}


def ask(question: str, default: str | None = None) -> str:
    suffix = " " if question.endswith("?") else ": "
    while not (
        answer := str(
            click.prompt(
                printable(question), default and printable(default), prompt_suffix=suffix, err=True
            )
        ).strip()
    ):
        pass
    return answer


def _choose(label: str, choices: list[str], default: str | None) -> str:
    while (answer := ask(f"{label} ({', '.join(choices)})", default)) not in choices:
        screen.say("Type one of those.", style="red")
    return answer
