"""What a release stored opens, says the same, and can be carried on."""

import json

import pytest

from tests.harness import Execution
from tests.released import archive
from tests.solo import driver


def as_recorded(now, recorded):
    """`now`, less the fields that were added since."""
    if isinstance(now, dict) and isinstance(recorded, dict):
        return {key: as_recorded(now[key], recorded[key]) for key in recorded if key in now}
    if isinstance(now, list) and isinstance(recorded, list) and len(now) == len(recorded):
        return list(map(as_recorded, now, recorded))
    return now


@pytest.mark.parametrize("version", archive.VERSIONS)
def test_a_released_state_folder_opens_whole_and_its_work_goes_on(stopped, version):
    archive.unpack(archive.named(version), tutti := stopped)
    notes = json.loads((tutti.folder / "notes.json").read_text())
    tutti.start(workspace_id=notes["workspace"])

    for path, recorded in notes["replies"].items():
        # Version 0.1.0 left the list empty, whatever the Runs had made.
        if recorded.get("latestOutputs") == []:
            del recorded["latestOutputs"]
            assert tutti.get(path)["latestOutputs"]
        assert as_recorded(tutti.get(path), recorded) == recorded, path
    assert [turn["outcome"] for turn in tutti.idle(notes["unheard"])] == ["completed"]
    assert tutti.turns(session=notes["unheard"]) == []

    midway = Execution(tutti, *notes["midway"])
    # The watchdog is long overdue, so the planner may have done this already.
    midway.command("schedule", task_ids_json='["e"]')
    reviewed = tutti.accept(tutti.get(f"workflows/{notes['review']}"))
    solo = driver.Task(tutti, notes["solo"])
    solo.say(f"echo 2 >> solo.txt; {driver.report()}")

    midway.reaches("completed")
    reviewed.reaches("completed")
    solo.until(state="open", turn_count=2)
    assert {"d.txt", "e.txt"} <= midway.files().keys()
    assert "c.txt" in reviewed.files()
    assert solo.file("solo.txt") == "1\n2"
    doctor = tutti.cli("doctor")
    assert doctor.returncode == 0, doctor.stdout
