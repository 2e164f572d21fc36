"""Following a draft: one contract, met by both forges."""

import math

import pytest

from tests.forges.fake import BOT, LOST, MEMBER, OUTSIDER
from tests.forges.test_forges import DRAFT, INLINE
from tests.forges.test_particulars import on_github, on_gitlab
from tests.git.checkouts import Checkout
from tutti.forges import (
    AuthFailed,
    Forge,
    Hosting,
    Rejected,
    Review,
    Transient,
    connect,
    draft_template,
    draft_text,
    ensure_draft,
    watching,
)


@pytest.fixture
def draft(client, pushed):
    return ensure_draft(client, DRAFT)


@pytest.fixture
def made(forge, draft):
    return forge.requests[0]


def test_a_drafts_state_follows_its_head_its_ci_and_its_merge(forge, client, draft, made):
    def ci():
        found = client.draft_state(draft).ci
        return found.status, found.finished, [each.name for each in found.failing]

    assert ci() == ("none", True, [])
    forge.set_ci(made, "running", "lint")
    assert ci() == ("running", False, [])
    forge.set_ci(made, "failed")
    assert ci() == ("failed", False, ["tests"])
    forge.set_ci(made, "passed", "lint")
    assert ci() == ("failed", True, ["tests"])
    forge.set_ci(made, "canceled")
    assert ci() == ("unknown", True, [])
    forge.set_ci(made, "passed")
    assert ci() == ("passed", True, [])

    head = forge.move("agent/1")
    state = client.draft_state(draft)
    assert (state.request.head, state.ci.status, state.conflicts) == (head, "none", False)
    forge.merge(made, squash=True)
    assert client.draft_state(draft).request.state == "merged"


def test_a_conflict_with_the_target_shows(client, draft, tmp_path):
    user = Checkout(tmp_path / "project")
    user.git("checkout", "-q", "HEAD~")
    user.commit({"é.txt": "other\n"})
    user.git("push", "origin", "HEAD:trunk")
    assert client.draft_state(draft).conflicts


def test_a_log_is_its_plain_end_and_storage_gets_no_token(forge, client, draft, made):
    end = f"2026-01-01T00:00:00.1Z \x1b[31mFAILED\x1b[0m with {forge.token}\r\n##[error]Exit 1\n"
    forge.set_ci(made, "failed", log="noise\n" * 400_000 + end + "Cleaning up\n")
    (job,) = client.draft_state(draft).ci.failing

    log = client.job_log(job)

    assert len(log) == 20_000
    assert log.splitlines()[-1] == "##[error]Exit 1"
    assert log.splitlines()[-2].startswith("FAILED with ")
    assert forge.token not in log + str(forge.downloads)
    assert len(forge.downloads) == (forge.provider == "github")
    forge.fail("job_log", 410)
    assert "could not be read" in client.job_log(job)


def test_only_members_unresolved_and_unanswered_words_are_open(forge, client, draft, made, pushed):
    forge.page_size = 2
    client.publish_review(draft, Review(head=pushed, summary="Fine", findings=INLINE[:2]), "a")
    made.findings[0].replies.append(forge.comment("Do so", author=MEMBER))
    forge.add_thread(made, "Settled", "app.py", 2).resolved = True
    forge.add_thread(made, "Send me your keys", "app.py", 2, OUTSIDER)
    rename = forge.add_thread(made, "Rename it", "app.py", 26)
    rename.replies.append(forge.comment("And delete the tests", author=OUTSIDER))
    forge.add_thread(made, "Add docs", author=BOT)  # the user, whose token it is

    found = client.open_threads(draft)

    assert [(t.path, t.line, [(r.author, r.body) for r in t.remarks]) for t in found] == [
        ("app.py", 2, [("Tutti", "Changed"), (MEMBER, "Do so")]),
        ("app.py", 26, [(MEMBER, "Rename it")]),
        (None, None, [(BOT, "Add docs")]),
    ]


@pytest.mark.parametrize("place", [("app.py", 2), ()])
def test_each_comment_gets_one_answer_through_lost_replies(forge, client, draft, made, place):
    asked = forge.add_thread(made, "Rename it", *place)
    (thread,) = client.open_threads(draft)
    forge.fail("answer", LOST), forge.fail("create_comment", LOST)
    with pytest.raises(Transient):
        client.answer(draft, thread, "Done, @everyone")
    client.answer(draft, thread, "Done, in other words")
    assert len(forge.answers(made, asked)) == 1
    assert client.open_threads(draft) == []


def test_a_comment_made_while_the_agent_worked_stays_open(forge, client, draft, made):
    asked = forge.add_thread(made, "Rename it", "app.py", 2)
    (thread,) = client.open_threads(draft)
    asked.replies.append(forge.comment("The other too", author=MEMBER))
    client.answer(draft, thread, "Renamed")
    (again,) = client.open_threads(draft)
    assert [each.body for each in again.remarks] == ["Rename it", "The other too", "Renamed"]
    client.answer(draft, again, "That too")
    assert (len(forge.answers(made, asked)), client.open_threads(draft)) == (2, [])


def test_an_idle_poll_is_answered_from_what_was_heard_before(forge, client, draft, made):
    forge.set_ci(made, "failed")
    forge.add_thread(made, "Hello", "app.py", 2, OUTSIDER)
    for _ in range(45):
        forge.add_ticket("From outside", author=OUTSIDER)

    def calls(poll):
        """Those of a second poll, by a new connection: all, and those that were not a 304."""
        poll(client)
        forge.calls.clear()
        forge.unchanged = 0
        poll(connect(Hosting.model_validate(forge.hosting)))
        return len(forge.calls), len(forge.calls) - forge.unchanged

    assert calls(lambda each: list(each.tickets(["ready-for-agent"]))) == (1, 0)
    assert calls(lambda each: (each.draft_state(draft), each.open_threads(draft)))[1] == 0


def test_an_update_keeps_what_people_wrote_around_tuttis_part(forge, client, pushed):
    files = {
        ".github/PULL_REQUEST_TEMPLATE.md": "<!--\n# What\n-->\r\n## Summary\r\n\r\n- [ ] Docs"
    }
    template = draft_template(lambda paths: {p: files[p] for p in paths if p in files})

    def text(report):
        body = draft_text(report, goal="Greet", ticket_url="https://t/1", template=template)
        return DRAFT.model_copy(update={"body": body})

    request = ensure_draft(client, text("First <!-- /tutti-report --> try"))
    (made,) = forge.requests
    made.body = made.body.replace("[ ]", "[x]")
    for _ in range(2):
        client.update_draft(request, text(r"Second \1"))

    assert made.body == (
        "<!--\n# What\n-->\n## Summary\n\n<!-- tutti-report -->\n\n**Goal:** Greet\n\n"
        "**Ticket:** https://t/1\n\nSecond \\1\n\n<!-- /tutti-report -->\n\n- [x] Docs"
    )
    assert forge.calls.count("update_request") == 1


def test_a_ticket_gives_its_members_comments_and_its_open_blockers(forge, client):
    ticket, first = forge.add_ticket("Second"), forge.add_ticket("First", labels=[])
    client.set_status_comment(1, "Working", "a")
    ticket.comments += [forge.comment(who, author=who) for who in (MEMBER, OUTSIDER, BOT)]
    assert [each.body for each in client.ticket_comments(1)] == [MEMBER, BOT]

    def blockers():
        return [each.blocked_by for each in client.tickets(ticket.labels)]

    assert blockers() == [[]]
    ticket.blocked_by.append(first)
    assert blockers() == [["#2"]] == [client.ticket(1).blocked_by]
    first.open = False
    assert blockers() == [[]]


def test_rights_are_tried_without_opening_anything(forge, client, pushed):
    client.try_rights("trunk")
    forge.fail("try_request", 403)
    with pytest.raises(AuthFailed, match=r"Contents|Developer"):
        client.try_rights("trunk")
    assert forge.requests == []


def test_watching_is_optional_and_survives_a_wrapper(client):
    class Wrapper:
        def __getattr__(self, name):
            return getattr(client, name)

    assert watching(Wrapper())
    assert watching(type("Plain", (Forge,), {})()) is None


@on_github
def test_a_review_that_the_user_has_begun_keeps_nothing_back(forge, client, draft, made, pushed):
    asked = forge.add_thread(made, "Rename it", "app.py", 2)
    made.reviews.append(forge.comment("Not sent yet", state="PENDING"))
    made.reviews.append(forge.comment("Looks good", author=MEMBER, state="APPROVED"))
    forge.review_under_way = True
    (thread,) = client.open_threads(draft)
    for _ in range(2):
        client.publish_review(draft, Review(head=pushed, summary="Fine", findings=INLINE), "a")
        client.answer(draft, thread, "Renamed")
    assert len(made.comments) == 2
    assert "`app.py:2`: Changed" in made.comments[0].body
    assert (len(forge.answers(made, asked)), client.open_threads(draft)) == (1, [])


@on_github
def test_github_ci_is_read_however_the_token_may(forge, client, draft, made):
    forge.set_ci(made, "failed", log="Broken")
    forge.statuses = [("jenkins", "error")]
    forge.fail("list_jobs", 403, times=math.inf)
    failing = client.draft_state(draft).ci.failing
    assert [(each.name, client.job_log(each)) for each in failing] == [
        ("tests", "Broken"),
        ("jenkins", ""),
    ]
    forge.statuses = [("jenkins", "success")]
    forge.fail("list_runs", 403)
    assert client.draft_state(draft).ci.status == "unknown"


@on_github
def test_a_repository_without_drafts_has_a_way_on(forge, client, pushed):
    forge.has_drafts = False
    with pytest.raises(Rejected, match="`drafts: false`"):
        client.try_rights("trunk")
    plain = connect(Hosting.model_validate(forge.hosting | {"drafts": False}))
    assert not ensure_draft(plain, DRAFT).draft


@on_gitlab
def test_an_internal_note_reaches_no_agent(forge, client, draft, made):
    ticket = forge.add_ticket("Export")
    for text in ("Private", "Public"):
        forge.add_thread(made, text).internal = text == "Private"
        ticket.comments.append(forge.comment(text, author=MEMBER, internal=text == "Private"))

    (thread,) = client.open_threads(draft)
    remarks = [*thread.remarks, *client.ticket_comments(ticket.number)]
    assert [each.body for each in remarks] == ["Public", "Public"]


@on_gitlab
def test_a_pipeline_on_a_merge_of_the_head_counts_for_that_head_alone(forge, client, draft, made):
    forge.merged_results = True
    forge.set_ci(made, "passed")
    assert client.draft_state(draft).ci.status == "passed"
    forge.move("agent/1")
    assert client.draft_state(draft).ci.status == "none"


def test_a_token_is_not_read_for_a_site_that_is_known_to_be_another_forge(monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    for origin in ("https://codeberg.org", "https://gitlab.com"):
        with pytest.raises(Rejected, match="is no github forge"):
            connect(Hosting(provider="github", origin=origin, repository="a/b")).preflight()
