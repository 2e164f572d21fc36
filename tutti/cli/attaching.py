"""`--ticket` and `--attach`, for the commands that start work."""

import base64
from collections.abc import Sequence
from pathlib import Path

import click

from tutti.cli.base import working
from tutti.cli.client import Client

LIMIT, MOST = 20 * 1024**2, 20


def _read(_: click.Context, __: click.Parameter, paths: Sequence[Path]) -> list[tuple[str, bytes]]:
    if len(paths) > MOST:
        raise click.BadParameter(f"A message takes up to {MOST} files.")
    files = []
    for path in paths:
        with path.open("rb") as file:
            if len(content := file.read(LIMIT + 1)) > LIMIT:
                raise click.BadParameter(f"{path} is over the limit of 20 MiB.")
        files.append((path.name, content))
    return files


ticket_option = click.option(
    "--ticket", default="", metavar="NUMBER|URL", help="Bring a ticket and its members' comments."
)
attach_option = click.option(
    "--attach",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=_read,
    help="An image or another file, of up to 20 MiB. It repeats.",
)


def upload(client: Client, files: Sequence[tuple[str, bytes]]) -> list[str]:
    """The ids by which a message names them."""
    ids = []
    for name, content in files:
        with working(f"Attaching {name}"):
            body = {"name": name, "content": base64.b64encode(content).decode()}
            ids.append(client.post("/v1/attachments", body)["id"])
    return ids
