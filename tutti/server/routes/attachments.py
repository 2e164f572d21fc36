"""Files for a message that is yet to be sent."""

from pydantic import Base64Bytes, Field

from tutti.lib.model import Model
from tutti.server.routing import Routes
from tutti.server.services import Services
from tutti.sessions.attachments import Attachment, Attachments

route = Routes("/v1/attachments")

BODY_LIMIT = 27 * 1024**2
"""Room for the largest file, in Base64."""


class Upload(Model):
    """A file to attach."""

    name: str = Field(min_length=1, max_length=1000)
    content: Base64Bytes


@route("POST", "", status=201, body_limit=BODY_LIMIT)
def add_attachment(app: Services, body: Upload) -> Attachment:
    """Up to 20 MiB. Give its id with a message. The same name and content give the same id."""
    return Attachments(app.state).add(body.name, body.content)
