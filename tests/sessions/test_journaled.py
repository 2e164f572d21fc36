from tests.sessions.test_reports import Worker
from tutti.agents.journal import Artifact, Said
from tutti.sessions.messages import Journaled


def test_the_pieces_of_a_message_in_one_page_are_stored_as_one():
    worker, whole = Worker(), Artifact(job_id="j", name="1.txt", size=70_000, sha256="0")
    entries = [
        Said(number=1, kind="text", text="One, "),
        Said(number=1, kind="text", text="two", artifact=whole),
        Said(number=2, kind="thought", text="Three"),
    ]

    worker.tell(Journaled(worker.turn.turn_id, entries, 1))

    said = [each for each in worker.conversation.new_messages if each.role == "assistant"]
    assert [(each.text, each.artifact) for each in said] == [("One, two", whole), ("Three", None)]
    assert worker.turn.summary == "One, two"
