from tests.forges.fixtures import forge  # noqa: F401
