"""What a conversation has produced before, for its next plan to build on."""

from tutti.executions.store import ISSUES
from tutti.storage.database import Reader
from tutti.worktrees.survey import EarlierResult


def earlier_result(reader: Reader, session_id: str) -> EarlierResult | None:
    plans = [each for each in ISSUES.select(reader, "session_id = ?", session_id) if each.managed]
    fruitful = [each for each in plans if each.head_commit != each.footing.base_commit]
    if not fruitful:
        return None
    last = fruitful[-1]
    in_use = any(each.open for each in plans)
    branch, target = last.footing.result_branch or "", last.footing.base_branch
    return EarlierResult(last.head_commit or "", branch, target, in_use)
