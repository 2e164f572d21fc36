"""The latest conversations and Issues, across all workspaces."""

from pydantic import Field

from tutti.executions import store as issues
from tutti.server.routes.issues import IssuePage, issue_page
from tutti.server.routing import Paged, PageReply, Routes, more
from tutti.server.services import Services
from tutti.sessions.store import SESSIONS
from tutti.sessions.views import SessionView, session_view

route = Routes("/v1")

_TITLE_HOLDS = "instr(folded(json_extract(body, '$.title')), folded(?))"


class TitleQuery(Paged):
    """Which page to give, of those whose title has some text."""

    search_query: str = Field(default="", max_length=500)


class ConversationPage(PageReply):
    """A page of the conversations of all workspaces."""

    sessions: list[SessionView]


@route("GET", "/conversations")
def list_conversations(app: Services, query: TitleQuery) -> ConversationPage:
    """The visible sessions, newest first."""
    where = f"visible and {_TITLE_HOLDS}"
    with app.db.read() as reader:
        page = SESSIONS.page(reader, query.cursor, query.limit, where, query.search_query)
        sessions = [session_view(reader, each) for each in page.items]
    return ConversationPage(sessions=sessions, **more(page.next_cursor))


@route("GET", "/issues")
def list_all_issues(app: Services, query: TitleQuery) -> IssuePage:
    """Newest first."""
    with app.db.read() as reader:
        page = issues.ISSUES.page(
            reader, query.cursor, query.limit, _TITLE_HOLDS, query.search_query
        )
        return issue_page(app, reader, page)
