"""One contract, met by both forges."""

import math
import time

import pytest

from tests.forges.fake import EMPTY_PAGE, LOST, OUTSIDER, RATE_LIMIT
from tutti.forges import (
    AuthFailed,
    Draft,
    Finding,
    Forge,
    RateLimited,
    Rejected,
    Review,
    StaleHead,
    Transient,
    ensure_draft,
)

DRAFT = Draft(branch="agent/1", base="trunk", title="Add a greeting", body="Says hello.")
INLINE = [
    Finding(body="Changed", path="app.py", line=2),
    Finding(body="Looks like a header", path="app.py", line=26),
    Finding(body="New file", path="é.txt", line=1),
    Finding(body="Renamed", path="new name.txt", line=31),
]
OTHERS = [
    Finding(body="Unchanged line", path="app.py", line=3),
    Finding(body="Untouched file", path="README.md", line=1),
    Finding(body="Whole file", path="app.py"),
    Finding(body="No place"),
]


def review_of(head):
    return Review(head=head, summary="Mostly fine.", findings=INLINE + OTHERS)


def places(findings):
    return [(each.path, each.line, each.body.split("\n")[-1]) for each in findings]


def test_intake_reads_every_page_and_keeps_open_tickets_with_all_labels(forge, client):
    forge.page_size = 2
    labels = ["ready", "size: small, easy"]
    first = forge.add_ticket("First", "Text", labels)
    forge.add_request("other", "trunk")
    forge.add_ticket("One label", labels=labels[:1])
    forge.add_ticket("Closed", labels=labels).open = False
    wanted = [first, *(forge.add_ticket("More", None, labels, OUTSIDER) for _ in range(4))]
    forge.fail("list_tickets", EMPTY_PAGE, skip=1)

    client.preflight()
    found = list(client.tickets(labels))

    assert isinstance(client, Forge)
    assert [each.number for each in found] == [each.number for each in wanted]
    assert [each.author_is_member for each in found] == [True, False, False, False, False]
    assert (found[0].title, found[0].body, found[1].body) == ("First", "Text", "")
    assert found[0].url.startswith(f"{forge.origin}/acme/widgets/")
    assert forge.calls.count("member") <= 2
    assert list(client.tickets(["unused"])) == []


def test_a_ticket_is_read_again_in_any_state(forge, client):
    ticket = forge.add_ticket("A ticket", labels=["Ready"])
    assert client.ticket(1).is_eligible(["ready"])
    ticket.labels = []
    assert not client.ticket(1).is_eligible(["ready"])
    ticket.open = False
    assert not client.ticket(1).open
    del forge.tickets[1]
    assert client.ticket(1) is None
    assert client.ticket(forge.add_request("other", "trunk").number) is None

    # Losing sight of the repository must not pass for a deleted ticket.
    forge.fail(None, 404, times=math.inf)
    with pytest.raises(Rejected, match="acme/widgets is there"):
        client.ticket(1)


def test_a_branch_gets_one_draft_whatever_happens_to_it(forge, client, pushed):
    forge.add_request("agent/1", "trunk", from_fork=True)
    assert client.find_request("agent/1") is None
    forge.fail("create_request", LOST)
    with pytest.raises(Transient):
        ensure_draft(client, DRAFT)

    request = ensure_draft(client, DRAFT)

    _, made = forge.requests
    assert (made.title, made.body, made.draft) == ("Add a greeting", "Says hello.", True)
    assert (request.number, request.head, request.draft) == (made.number, pushed, True)
    with pytest.raises(Rejected, match="already exists"):
        client.create_draft(DRAFT)
    assert forge.move("agent/1") == client.head(request)
    for made.state in ("closed", "merged"):
        assert ensure_draft(client, DRAFT).state == made.state
    assert len(forge.requests) == 2


def test_a_draft_that_appears_between_looking_and_creating_is_taken(forge, client, pushed):
    forge.fail("list_requests", lambda: forge.add_request("agent/1", "trunk"))
    assert ensure_draft(client, DRAFT).number == forge.requests[0].number
    with pytest.raises(Rejected, match="No such branch"):
        ensure_draft(client, DRAFT.model_copy(update={"branch": "missing"}))


def test_a_review_is_published_once_through_lost_replies(forge, client, pushed):
    request, review = ensure_draft(client, DRAFT), review_of(pushed)
    forge.page_size = 2
    forge.fail("create_finding", LOST, times=2)
    forge.fail("create_review", LOST)
    forge.fail("list_reviews", EMPTY_PAGE, skip=1)

    outcomes = []
    for _ in range(5):
        try:
            outcomes.append(client.publish_review(request, review, "attempt 1").url)
        except Transient:
            outcomes.append(None)

    made = forge.requests[0]
    (summary,) = made.reviews
    assert outcomes[0] is None
    assert outcomes[-1] == outcomes[-2]
    assert outcomes[-1].startswith(f"{request.url}#")
    assert places(made.findings) == places(INLINE)
    assert {each.commit for each in [summary, *made.findings]} == {pushed}
    assert summary.body.endswith(
        f"{pushed}**\n\nMostly fine.\n\n- `app.py:3`: Unchanged line\n"
        "- `README.md:1`: Untouched file\n- `app.py`: Whole file\n- No place"
    )

    forge.move("agent/1")
    assert client.publish_review(request, review, "attempt 1").url == outcomes[-1]
    with pytest.raises(StaleHead, match=pushed[:12]):
        client.publish_review(request, review, "attempt 2")
    assert (len(made.reviews), len(made.findings)) == (1, len(INLINE))


def test_a_finding_that_the_forge_refuses_moves_to_the_summary(forge, client, pushed):
    forge.fail("create_finding", 422)
    client.publish_review(ensure_draft(client, DRAFT), review_of(pushed), "attempt")

    made = forge.requests[0]
    assert "- `app.py:2`: Changed" in made.reviews[0].body
    everything = "".join(each.body for each in made.reviews + made.findings)
    assert [everything.count(each.body) for each in INLINE + OTHERS] == [1] * 8


def test_an_attempt_keeps_one_comment_and_ignores_a_copy_of_its_marker(forge, client):
    ticket = forge.add_ticket("A ticket")
    forge.page_size = 1
    forge.fail("create_comment", LOST)
    with pytest.raises(Transient):
        client.set_status_comment(1, "Working", "attempt 1")
    copies = [forge.comment(ticket.comments[0].body, author=OUTSIDER) for _ in range(2)]
    ticket.comments[:] = [copies[0], *ticket.comments, copies[1]]

    for text, marker in [("Working", "attempt 1"), ("Failed", "attempt 1"), ("Again", "2")]:
        client.set_status_comment(1, text, marker)

    said = [each.body.split("\n")[-1] for each in ticket.comments]
    assert said == ["Working", "Failed", "Working", "Again"]
    assert forge.calls.count("update_comment") == 1
    forge.fail("create_comment", 422)
    with pytest.raises(Rejected, match="422"):
        client.set_status_comment(1, "Refused", "attempt 3")


def test_generated_text_is_inert_and_fits_wherever_it_is_posted(forge, client, pushed):
    text = "/merge\n@everyone, this fixes #99\n" + "@a fix #1 " * 10_000
    forge.add_ticket("A ticket")
    draft = Draft(branch="agent/1", base="trunk", title=text, body=text, closes=1)
    findings = [Finding(body=text, path="app.py", line=2), Finding(body=text, path="@x`\n/close")]

    request = ensure_draft(client, draft)
    client.publish_review(request, Review(head=pushed, summary="/lock", findings=findings), "a")
    client.set_status_comment(1, text, "a")

    made = forge.requests[0]
    assert forge.problems == []
    assert made.body.startswith("Closes #1\n\n")
    for posted in (made.title, made.body, made.findings[0].body, made.reviews[0].body):
        assert "everyone, this fixes ticket #99" in posted
        assert posted.endswith("…")


def test_each_failure_has_its_own_kind_and_names_no_token(forge, client, monkeypatch):
    kinds = {401: AuthFailed, 403: AuthFailed, 301: Rejected, 500: Transient, LOST: Transient}
    for fault, kind in kinds.items():
        forge.fail("list_tickets", fault)
        with pytest.raises(kind, match=forge.origin):
            list(client.tickets([]))
    assert len(forge.calls) == len(kinds)

    forge.rate_limit_seconds = 600
    forge.fail(None, RATE_LIMIT)
    with pytest.raises(RateLimited) as limited:
        client.preflight()
    assert limited.value.reset_at_unix_ms / 1000 == pytest.approx(time.time() + 600, abs=60)

    forge.archived = True
    monkeypatch.setenv(forge.token_env, f" {forge.token}\r\n")
    with pytest.raises(Rejected, match="archived"):
        client.preflight()
    for token in ("", "wrong-token", "pasted\ntwice"):
        monkeypatch.setenv(forge.token_env, token)
        with pytest.raises(AuthFailed, match=forge.token_env) as failed:
            client.preflight()
        assert not token or token not in str(failed.value)
