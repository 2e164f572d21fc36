import pytest

pytest.register_assert_rewrite("tests.gui.browser")

from tests.gui.browser import Visitor, chromium  # noqa: E402


# Playwright keeps an event loop running in this thread, which tests elsewhere must not meet.
@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visitor(browser):
    """Fails the test on a console error or an outside request. Name it after `tutti`."""
    visitor = Visitor(browser)
    yield visitor
    errors = visitor.errors
    visitor.context.close()
    assert not errors
