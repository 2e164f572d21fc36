"""What `tutti doctor` has to say."""

from typing import Literal

from tutti.lib.model import Model

Verdict = Literal["ok", "note", "problem"]


class DoctorFinding(Model):
    """One thing that doctor looked at, and how it fared."""

    area: str
    status: Verdict
    detail: str


def ok(area: str, detail: str) -> DoctorFinding:
    return DoctorFinding(area=area, status="ok", detail=detail)


def note(area: str, detail: str) -> DoctorFinding:
    return DoctorFinding(area=area, status="note", detail=detail)


def problem(area: str, detail: str) -> DoctorFinding:
    return DoctorFinding(area=area, status="problem", detail=detail)
