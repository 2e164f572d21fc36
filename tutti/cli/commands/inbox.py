"""`inbox`."""

import click

from tutti.cli.asking import answer_question
from tutti.cli.base import Failure, Group, Json, show
from tutti.cli.client import connect
from tutti.cli.listing import read_inbox
from tutti.cli.render.waits import print_waits


@click.group(cls=Group, invoke_without_command=True, subcommand_metavar="[COMMAND]")
@click.pass_context
def inbox(ctx: click.Context) -> None:
    """List all that waits for you, and answer questions.

    $ tutti inbox
    $ tutti inbox answer turn-5d0c allow
    """
    if not ctx.invoked_subcommand:
        found: Json = {"items": read_inbox(connect()), "hasMore": False, "nextCursor": None}
        show(
            found, (lambda: print_waits(found["items"])) if found["items"] else "Nothing needs you."
        )


@inbox.command()
@click.argument("question_id")
@click.argument("answer")
def answer(question_id: str, answer: str) -> None:
    """Answer an agent's question. A permission takes `allow` or `deny`.

    QUESTION_ID is the id that `tutti inbox` shows, or any unique start of it.

    $ tutti inbox answer turn-5d0c allow
    $ tutti inbox answer turn-5d0c "Use the old format"
    """
    if not (question_id and answer.strip()):
        raise click.UsageError("Neither the id nor the answer may be blank.")
    client = connect()
    asked = {
        item["question"]["questionId"]: item for item in read_inbox(client) if item["question"]
    }
    ids = [question_id] if question_id in asked else [i for i in asked if i.startswith(question_id)]
    if not ids:
        message = f"No open question's id starts with {question_id!r}. Run `tutti inbox`."
        raise Failure("not_found", message)
    if len(ids) > 1:
        choices = "".join(f"\n  {id}  {asked[id]['what']}" for id in ids)
        message = f"{question_id!r} fits several. Type more of one:{choices}"
        raise Failure("ambiguous_id", message, exit_code=2)
    answer_question(client, asked[ids[0]], answer)
    title = asked[ids[0]]["question"]["title"]
    show({"questionId": ids[0], "answer": answer}, f"Answered {title!r} with {answer!r}.")
