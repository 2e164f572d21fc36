import pytest

from tests.forges.fixtures import forge  # noqa: F401
from tests.git.checkouts import Checkout
from tutti.forges import Hosting, connect


@pytest.fixture
def client(forge, monkeypatch):  # noqa: F811
    monkeypatch.setenv(forge.token_env, forge.token)
    return connect(Hosting.model_validate(forge.hosting))


@pytest.fixture
def pushed(forge, tmp_path):  # noqa: F811
    """The head of `agent/1`, which edits, adds and renames a file."""
    user = Checkout.init(tmp_path / "project")
    lines = [f"line {number}\n" for number in range(1, 31)]
    user.commit({"app.py": "".join(lines), "old.txt": "".join(lines).upper()})
    forge.adopt(user.path, "trunk")
    user.git("mv", "old.txt", "new name.txt")
    lines[1:2], lines[25:25] = ["changed\n"], ["++ added\n"]
    renamed = user.read("new name.txt") + "more"
    head = user.commit({"app.py": "".join(lines), "é.txt": "new\n", "new name.txt": renamed})
    user.git("push", "origin", "HEAD:refs/heads/agent/1")
    return head
