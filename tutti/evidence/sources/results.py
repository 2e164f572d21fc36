"""The commands on a result, in the record of the work behind it."""

from collections.abc import Iterator

from tutti.evidence.model import Kind
from tutti.evidence.source import Observation, Produced, State
from tutti.evidence.sources.common import check_artifacts
from tutti.landing.model import Result
from tutti.landing.progress import WORK_KINDS
from tutti.lib.model import Model


def observe_result(kind: Kind, written: Model) -> Iterator[Observation]:
    if not (isinstance(written, Result) and WORK_KINDS[written.kind] == kind and written.errands):
        return
    errand, id = written.errands[-1], written.work_id
    number, title = str(errand.number), f"tutti {errand.verb}"
    yield id, State("command", number, title, errand.outcome or errand.stage, errand.summary)
    for artifact in check_artifacts(errand.checks, f"{written.holder}:{number}"):
        name = f"{artifact.name}, in {errand.verb}"
        yield id, Produced(artifact.model_copy(update={"name": name}))
