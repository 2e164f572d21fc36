"""The default workflow. A custom one is a function just like it."""

from tutti.autopilot.operations import Operations


def default_workflow(ops: Operations) -> None:
    if not ops.eligible():
        return ops.complete("ineligible")
    ops.prepare(try_rights=True)
    ops.implement()
    if not ops.validate():
        return ops.complete("no_change")
    ops.write_publication()
    ops.commit()
    # The agents may have worked for an hour, and from here on others will see the work.
    if not ops.eligible():
        return ops.complete("ineligible")
    ops.push()
    ops.publish()
    review = ops.review()
    ops.publish_review()
    ops.repair_findings(review)
    return ops.complete()
