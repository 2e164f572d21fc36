"""The base of all data that is stored or sent."""

import posixpath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Json = dict[str, Any]
WithoutNul = Annotated[str, Field(pattern=r"^[^\x00]*$")]
"""For an id or an argument. SQLite's JSON functions and processes both stop reading at a NUL."""


def _inside(path: str) -> str:
    if "\0" in path or posixpath.normpath(path).partition("/")[0] in ("", ".."):
        raise ValueError("Give a path inside the repository, relative to its top folder")
    return path


RepositoryPath = Annotated[str, AfterValidator(_inside)]


class Model(BaseModel):
    """The base of all models: snake case in Python, camel case in JSON and YAML."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )


class Closed(Model):
    """Input in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid")


class Stamped(Model):
    """A model with the times of its creation and last change. Storage sets both."""

    created_at_unix_ms: int = 0
    updated_at_unix_ms: int = 0


class Name(Model):
    """The base of the names that are a kind and an id."""

    model_config = ConfigDict(frozen=True)

    kind: str
    id: str

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"

    @classmethod
    def from_key(cls, key: str) -> Self:
        kind, _, id = key.partition(":")
        return cls.model_validate({"kind": kind, "id": id})
