import subprocess

import pytest

from tests.harness import CLI, wait_for_file
from tests.operating import as_printed, data, refused, rows, said
from tests.waiting import until


def test_a_conversation_is_followed_written_to_canceled_and_deleted(tutti):
    script = rf"$ {wait_for_file('go')}; printf 'Done \033]0;title\007[bold]'"
    tutti.open_session(script, agentSessionId="talk-1", title="First")
    command = [*CLI, "session", "logs", "-f", "talk"]
    with subprocess.Popen(command, env=tutti.env, stdout=subprocess.PIPE, text=True) as follower:
        until(lambda: "Working." in follower.stdout.readline())
        assert said(tutti, "session", "send", "talk", "-", input="\ufeffAnd then?").startswith("Q")
        tutti.write("go")
        rest = follower.stdout.read()
    assert follower.returncode == 0
    assert "Done \ufffd]0;title\ufffd[bold]" in rest
    assert "\x1b" not in rest
    assert "\nUser:\n  And then?" in rest
    assert "\nAgent:\n" in rest
    assert rest.endswith("Heard: And then?\n")

    tutti.send("talk-1", f"$ {wait_for_file('never')}")
    until(lambda: len(tutti.turns()) == 3)
    running = tutti.get("agent-sessions/talk-1")["session"]["activeTurnId"]
    assert data(tutti, "session", "send", "talk", "Hurry", "--guidance")["turnId"] == running
    queued = tutti.send("talk-1", "Never read").body["turnId"]
    assert data(tutti, "session", "cancel", "talk") == {"canceledTurnIds": [queued, running]}
    outcomes = [turn["outcome"] for turn in tutti.idle("talk-1")]
    assert outcomes == ["completed", "completed", "canceled", "canceled"]
    assert len(tutti.turns()) == 3
    shown = rows(said(tutti, "session", "show", "talk"))
    assert {"First", "Id talk-1", "Tutti Mode on"} <= set(shown)
    assert shown[-3].endswith("you completed Heard: And then?")
    assert data(tutti, "session", "logs", "talk")["messages"] == tutti.messages("talk-1")

    assert "--all" in refused(tutti, "session", "delete")
    assert "tutti session list" in refused(tutti, "session", "delete", "talk", "nope", code=1)
    assert said(tutti, "session", "delete", "talk") == "Sessions deleted: 1.\n"
    assert data(tutti, "session", "list") == {"sessions": [], "hasMore": False}


def test_questions_are_listed_and_answered_by_prefix_or_as_printed(tutti):
    assert said(tutti, "inbox") == "Nothing needs you.\n"
    for id in ("ask-1", "ask-2"):
        (tutti.repo / id).mkdir()
        tutti.open_session(
            f"ask Run \x1b[31m{id}", None, agentSessionId=id, cwd=id, permissionModeId=""
        )
    items = until(lambda: len(found := tutti.get("/v1/inbox")["items"]) == 2 and found)
    first, second = sorted(items, key=lambda item: item["sessionId"])

    listed = said(tutti, "inbox")
    assert {"one asks: Run \ufffd[31mask-1", f"Answer: {first['command']}"} <= set(rows(listed))
    assert second["command"] in said(tutti, "session", "logs", "ask-2")
    assert "fits several" in refused(tutti, "inbox", "answer", "turn-", "allow")
    assert "ask-1" in refused(tutti, "session", "show", "ask")
    prefix = second["question"]["questionId"][:20]
    assert "allow or deny" in refused(tutti, "inbox", "answer", prefix, "maybe")
    said(tutti, "inbox", "answer", prefix, "Deny")
    as_printed(tutti, first["command"])
    assert "No open question" in refused(tutti, "inbox", "answer", prefix, "allow", code=1)

    for id, answer in (("ask-1", "allowed"), ("ask-2", "denied")):
        tutti.idle(id)
        assert (tutti.repo / id / "permission").read_text() == answer
    assert data(tutti, "session", "delete", "--all")["removedSessions"] == 2


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("session send talk -", "Standard input"),
        ("task submit --prompt-file -", "<stdin>"),
        ("issue create --file -", "The plan"),
    ],
)
def test_input_that_is_not_utf_8_is_refused_with_its_line_and_the_fix(stopped, command, name):
    done = subprocess.run(
        [*CLI, *command.split()],
        env=stopped.env,
        cwd=stopped.repo,
        input=b"One\ncaf\xe9",
        capture_output=True,
    )
    fix = "This is not UTF-8 text. Save the file as UTF-8."
    error = f"Error: {name} cannot be read:\n  line 2: {fix}\n"
    assert (done.returncode, done.stderr.decode()) == (2, error)
