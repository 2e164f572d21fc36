"""Rules for the user's commands, and for what their steps report."""

from tutti.landing import drafts, errands, messages
from tutti.landing.errands import end, enter
from tutti.landing.messages import Begin, Begun
from tutti.landing.model import Delivery, Errand, ErrandStage, Result, Verb
from tutti.landing.origins import Verdict
from tutti.lib.errors import Refusal
from tutti.rounds import repairs
from tutti.rounds import rules as rounds
from tutti.rounds.model import Repair
from tutti.runtime.change import Change

KEPT_ERRANDS = 20
_FIRST_STAGES: dict[Verb, ErrandStage] = {
    "check": "checking",
    "sync": "checking",
    "land": "landing",
    "publish": "checking",
    "fix": "reading",
    "takeover": "lending",
}


def begin(state: Delivery, command: Begin, change: Change) -> Begun:
    """Asking for what is under way only follows it."""
    result, origin, verb, current = state.result, state.origin, command.verb, state.result.errand
    if (
        current
        and not current.outcome
        and (current.verb, current.options) == (verb, command.options)
    ):
        return Begun(number=current.number)
    if current and (current.stage, verb) != ("lent", "check"):
        raise in_use(result, origin.short_id)
    if origin.busy and verb != "publish":
        raise Refusal("result_busy", origin.busy)
    if verb == "fix" and not result.watched:
        raise Refusal("no_draft", f"It has no open draft. Run `{state.command('publish')}`.")
    if current:
        current.stage, current.outcome = "ended", "done"
    result.project, result.variables = command.project, command.variables
    if command.destination:
        drafts.aim(state, command.destination, command.head)
    if command.fix:
        result.watch.fixes_left, result.watch.tried_keys = state.project.repairs, []
    return Begun(number=_start(state, verb, change, command).number)


def in_use(result: Result, short_id: str) -> Refusal:
    errand = result.errand
    assert errand
    if errand.stage == "lent":
        message = f"You have taken this work over. Hand it back with `tutti check {short_id}`."
    else:
        message = (
            f"`tutti {errand.verb} {short_id}` is under way. Wait for it, or stop it with "
            f"`tutti result {short_id} --cancel`."
        )
    return Refusal("result_busy", message)


def cancel(state: Delivery, command: messages.Cancel, change: Change) -> None:
    """Edits of the user's are never dropped, so a takeover only ends with `check`."""
    errand = state.result.errand
    for last in state.result.errands[-1:]:
        last.dismissed |= last.outcome == "failed" and command.number in (None, last.number)
    if command.number not in (None, errand and errand.number):
        return
    state.result.watch.fixes_left = 0
    if not errand or errand.stage in ("lent", "tidying"):
        return
    errand.stopping = True
    if round := state.result.live_round:
        rounds.stop(state, round, change)
    elif effect := errands.carrier(state):
        change.interrupt(effect)


def examined(state: Delivery, report: messages.Examined, change: Change) -> None:
    errand, head, checks = state.errand, report.head, report.checks
    errands.note_head(state, head)
    errand.proposed_commit, errand.checks = None, checks
    if checks:
        state.result.verdict = Verdict(commit=head.commit, checks=checks)
    red, failures = errands.red_names(checks), repairs.repairable(checks)
    repair = errands.conflict_of(head) or (Repair(checks=failures) if red and failures else None)
    if errand.stopping:
        errands.stopped(state, change)
    elif repair and errand.verb in ("sync", "fix") and errands.may_repair(state):
        errands.begin_round(state, head.commit, change, repair)
    elif head.conflicts:
        why = f"It conflicts with {state.target} in {', '.join(head.conflicts[:8])}."
        end(state, "failed", why, change, "takeover")
    elif errand.verb == "fix" and drafts.has_nothing_new(state, head.commit):
        words = state.rounds[-1].summary or state.rounds[-1].last_words
        end(state, "failed", f"The agent changed nothing. {words}".strip(), change)
    elif errand.verb == "publish" or (errand.verb == "fix" and not red):
        drafts.push(state, head.commit, change)
    elif red:
        unpushed = " Nothing was pushed." * (errand.verb == "fix")
        why = f"{red} did not pass on {head.commit[:12]}.{unpushed}"
        end(state, "failed", why, change, "sync" if failures and errand.verb == "check" else None)
    else:
        has = f"has all of {state.target}, and " * (errand.verb == "sync")
        fares = "passes its checks" if checks else "has no checks to pass"
        end(state, "done", f"{state.origin.branch} {has}{fares} at {head.commit[:12]}.", change)


def landed(state: Delivery, report: messages.Landed, change: Change) -> None:
    errands.note_head(state, report.head)
    said = f"{state.target} already has this work."
    if landing := report.landing:
        landing.at_unix_ms, state.errand.checks = change.now, landing.checks
        state.result.landings.append(landing)
        said = f"Landed on {landing.branch}, which is now at {landing.commit[:12]}."
        said += " No checks are set, so nothing tested it." * (not landing.checks)
        if landing.allowed_names:
            said += f" You let it pass with {errands.red_names(landing.checks)} red."
    drafts.close_work(state, change, report.head.commit)
    end(state, "done", said, change)


def not_landed(state: Delivery, report: messages.NotLanded, change: Change) -> None:
    errand, target, checks = state.errand, state.target, report.checks
    errands.note_head(state, report.head)
    errand.checks = checks
    red = errands.red_names(checks, errand.options.allow_failing)
    if conflicts := ", ".join(report.head.conflicts[:8]):
        why = f"Nothing was landed: it conflicts with {target} in {conflicts}."
    else:
        why = f"Nothing was landed: merged with {target}, it does not pass {red}."
    at_fault = [c for c in checks if c.is_red and c.name not in errand.options.allow_failing]
    if conflicts or repairs.repairable(at_fault):
        end(state, "failed", why, change, "sync")
    else:
        why += f" Nor does {target} itself." * all(c.on_base in ("fail", "error") for c in at_fault)
        end(state, "failed", f"{why} Mend that, or name the check with --allow-failing.", change)


def lent(state: Delivery, report: messages.Lent, change: Change) -> None:
    state.errand.directory = report.directory
    if state.errand.stopping:
        errands.stopped(state, change)
    else:
        enter(state, "lent", change)


def tidied(state: Delivery, report: messages.Tidied, change: Change) -> None:
    state.errand.summary = f"{state.errand.summary} {report.note}".strip()
    enter(state, "ended", change)


def step_failed(state: Delivery, report: messages.StepFailed, change: Change) -> None:
    if report.request and state.result.publication:
        drafts.note_request(state, report.request, change)
    if report.error:
        end(state, "failed", report.error, change)
    else:
        errands.stopped(state, change)


def lose(state: Delivery, why: str, change: Change) -> None:
    """Give up whatever is under way, and start nothing by itself."""
    state.result.watch.fixes_left = 0
    if round := state.result.live_round:
        rounds.abandon(state, round, "failed", change, why)
        round.ended_at_unix_ms = change.now
    if errand := state.result.errand:
        change.canceled += state.promised
        end(state, "failed", why, Change(change.now))
        errand.stage = "ended"


def advance(state: Delivery, change: Change) -> None:
    """Do all that the state now calls for. Doing it twice changes nothing."""
    errands.pass_gates(state, change)
    if drafts.wants_a_fix(state):
        state.result.watch.fixes_left -= 1
        _start(state, "fix", change).automatic = True
        state.result.watch.tried_keys += state.result.watch.troubles


def _start(state: Delivery, verb: Verb, change: Change, command: Begin | None = None) -> Errand:
    result = state.result
    stage = "pushing" if state.origin.busy else _FIRST_STAGES[verb]
    errand = Errand(
        number=result.next_number(),
        verb=verb,
        stage=stage,
        since_unix_ms=change.now,
        first_round=len(result.rounds) + 1,
    )
    errand.options = command.options if command else errand.options
    result.errands = [*result.errands[1 - KEPT_ERRANDS :], errand]
    enter(state, stage, change)
    return errand
