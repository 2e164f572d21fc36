"""The one reader of YAML that people and agents write.

The model's annotations steer a walk of the node tree, and every scalar reaches pydantic as the
text that was typed. So `id: no` stays a word, and each value keeps its line.
"""

import json
import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Generic, Literal, NewType, TypeVar, Union, get_args, get_origin

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tutti.config.problems import KeyPath, Problems, closest, quoted
from tutti.config.yaml_syntax import MAX_BYTES, compose, decode, line_of
from tutti.lib.errors import Refusal
from tutti.lib.model import Closed, Json

M = TypeVar("M", bound=Closed)

Verbatim = NewType("Verbatim", str)
"""Text that keeps the spaces around it."""

_ABSENT: Any = object()
_NOTHING = {"", "~", "null"}
_TICKET_NUMBER = re.compile(r" +#\d")
_JSON_TEXT_OR_NULL = re.compile(r'"(?:\\.|[^"\\\n])*+"?|(?<=:) *null\b')

_MESSAGES = {
    "missing": "This key is required. Add it.",
    "string_too_short": "This must not be blank. Give it a value.",
    "string_type": "This must be text. Put it in quotes, or start a block of text with `|`.",
    "list_type": "This must be a list. Write `[a, b]`, or one `- item` on each line.",
    "too_short": "This list is empty. Add an entry.",
    "too_long": "This list is over the limit of {max_length:,} entries. Shorten it.",
    "model_type": "This must be a block of `key: value` lines, with a space after each colon.",
    "dict_type": "This must be a block of `name: value` lines, with a space after each colon.",
    "literal_error": "{got} is not allowed. Use {expected}.",
    "bool_parsing": "{got} is not allowed. Use true or false.",
    "bool_type": "This must be true or false.",
    "int_parsing": "{got} is not a whole number. Use digits only.",
    "float_parsing": "{got} is not a number. Use digits, with no unit.",
    "greater_than": "{got} is too small. Use more than {gt:,.0f}.",
    "greater_than_equal": "{got} is too small. Use at least {ge:,.0f}.",
    "less_than_equal": "{got} is too large. Use at most {le:,.0f}.",
    "value_error": "{error}",
    "invalid_key": "{message}",
}


class Miscalled:
    """An annotation of the wrong names that a field is often given, to suggest the right one."""

    def __init__(self, *names: str) -> None:
        self.names = names


class YamlInput(Generic[M]):
    """A YAML text read against a model. What is wrong with it goes to `problems`."""

    def __init__(self, text: str, model: type[M], problems: Problems) -> None:
        self._text, self._problems = text, problems
        root = compose(text, problems)
        self._lines: dict[KeyPath, int] = {(): line_of(root) if root else 1}
        self._blocks: dict[KeyPath, type[Closed]] = {}
        data = self._read(root, model, ()) if root else _ABSENT
        self.data: Json = data if isinstance(data, dict) else {}
        """The known keys with their scalars as text, for checks that go on despite problems."""
        self._value: M | None = None
        try:
            self._value = model.model_validate({} if data is _ABSENT else data)
        except ValidationError as invalid:
            for error in invalid.errors(include_url=False):
                blamed = (error["ctx"]["key"],) if error["type"] == "invalid_key" else ()
                block = self._blocks.get(error["loc"]) if error["type"] == "model_type" else None
                keys = f" Its keys are: {', '.join(_keys(block))}." if block else ""
                self.report(error["loc"] + blamed, _explain(error) + keys)

    def result(self) -> M:
        """The model, or a refusal with every problem so far."""
        self._problems.refuse_if_any()
        assert self._value is not None
        return self._value

    def line(self, path: KeyPath) -> int:
        """The line of a key, or of its nearest parent if it is absent."""
        while path not in self._lines:
            path = path[:-1]
        return self._lines[path]

    def report(self, path: KeyPath, message: str) -> None:
        self._problems.add(self.line(path), message, path)

    def _read(self, node: yaml.Node, annotation: Any, path: KeyPath) -> Any:
        kind = _bare(annotation)
        if not node.tag.startswith("tag:yaml.org,"):
            self.report(path, f"YAML takes {quoted(node.tag)} for a tag. Put the value in quotes.")
        if is_model := isinstance(kind, type) and issubclass(kind, Closed):
            self._blocks[path] = kind
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, kind, path)
        # A collection in the wrong place is handed on empty, for pydantic to object to.
        if isinstance(node, yaml.SequenceNode):
            return self._list(node, get_args(kind)[0], path) if get_origin(kind) is list else []
        return self._mapping(node, kind, path) if is_model or get_origin(kind) is dict else {}

    def _scalar(self, node: Any, kind: Any, path: KeyPath) -> Any:
        text: str = node.value if kind is Verbatim else node.value.strip()
        if "\0" in text:
            self.report(path, "Remove the NUL character.")
        if kind in (str, Verbatim):
            if not node.style and _TICKET_NUMBER.match(self._text, node.end_mark.index):
                self.report(path, "YAML drops all after ` #`. Put the value in quotes.")
            return text
        if text.lower() in _NOTHING:
            return _ABSENT
        if get_origin(kind) is Literal:
            return next((word for word in get_args(kind) if word.lower() == text.lower()), text)
        if kind is float and _is_endless(text):
            self.report(path, f"{quoted(text)} is not a finite number. Use digits.")
            return _ABSENT
        return text

    def _list(self, node: yaml.Node, item_kind: Any, path: KeyPath) -> list[Any]:
        items = []
        for index, child in enumerate(node.value):
            self._lines[(*path, index)] = line_of(child)
            item = self._read(child, item_kind, (*path, index))
            items.append(None if item is _ABSENT else item)
        return items

    def _mapping(self, node: yaml.Node, kind: Any, path: KeyPath) -> Json:
        is_model = get_origin(kind) is not dict
        data = {}
        for name, (key, child) in dict(self._entries(node, path)).items():
            self._lines[(*path, name)] = line_of(key)
            if is_model and name not in _keys(kind):
                self.report((*path, name), _unknown_key(name, kind))
                continue
            child_kind = _keys(kind)[name] if is_model else get_args(kind)[1]
            value = self._read(child, child_kind, (*path, name))
            if value is not _ABSENT:
                data[name] = value
            elif not is_model:
                data[name] = {}
        return data

    def _entries(
        self, node: yaml.Node, path: KeyPath
    ) -> Iterator[tuple[str, tuple[yaml.Node, yaml.Node]]]:
        """A mapping's entries by name, after those that it merges with `<<` and may override."""
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, child in node.value:
            name = key.value.strip() if isinstance(key, yaml.ScalarNode) else ""
            if not name or "\0" in name:
                self._problems.add(line_of(key), "A key must be a plain word. Rename it.", path)
            elif name in own:
                message = f"This key is already on line {line_of(own[name][0])}. Keep only one."
                self._problems.add(line_of(key), message, (*path, name))
            else:
                own[name] = (key, child)
        if "<<" in own:
            key, merged = own.pop("<<")
            bases = merged.value if isinstance(merged, yaml.SequenceNode) else [merged]
            for base in reversed(bases):
                if isinstance(base, yaml.MappingNode):
                    yield from self._entries(base, path)
                else:
                    self._problems.add(line_of(key), "Give `<<` the alias of a block.", path)
        yield from own.items()


def read_settings(path: Path, model: type[M]) -> M | None:
    """An optional settings file. None if there is none, and no file that was meant to be it."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        _refuse_near_miss(path)
        return None
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}. Make it a readable file."
        raise Refusal("invalid_config", message, problems=[]) from None
    problems = Problems("invalid_config", str(path))
    text = decode(raw, problems)
    if path.suffix.lower() == ".json":
        text = _JSON_TEXT_OR_NULL.sub(_as_yaml, text)
    return YamlInput(text, model, problems).result()


def _as_yaml(token: re.Match[str]) -> str:
    """JSON is YAML, but for how it escapes an emoji, and for a `null` that would be text."""
    try:
        value = json.loads(token[0])
    except ValueError:
        return token[0]
    beyond_16_bits = value and max(value) > "\uffff"
    return " " if value is None else json.dumps(value, ensure_ascii=not beyond_16_bits)


def _refuse_near_miss(path: Path) -> None:
    near = re.compile(rf"\.?{re.escape(path.stem.lstrip('.'))}\.ya?ml(\.txt)?", re.IGNORECASE)
    for other in sorted(path.parent.glob("*")):
        if near.fullmatch(other.name):
            fix = "Mend the broken link." if other == path else f"Rename it to {path.name}."
            raise Refusal("invalid_config", f"Tutti cannot use {other}. {fix}", problems=[])


@cache
def _keys(model: type[Closed]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _bare(annotation: Any) -> Any:
    """A type without its constraints and its `| None`."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return annotation


def _is_endless(text: str) -> bool:
    try:
        return not math.isfinite(float(text))
    except ValueError:
        return False


def _unknown_key(name: str, model: type[Closed]) -> str:
    if file := getattr(model, "keys_elsewhere", {}).get(name):
        return f"This key belongs in {file}. Move it there."
    meanings = {key: key for key in _keys(model)}
    for key, field in zip(_keys(model), model.model_fields.values(), strict=True):
        for note in field.metadata:
            if isinstance(note, Miscalled):
                meanings |= dict.fromkeys(note.names, key)
    if meant := closest(name, meanings):
        return f"Unknown key. Did you mean `{meanings[meant]}`?"
    return f"Unknown key. Remove it, or use one of: {', '.join(_keys(model))}."


def _explain(error: ErrorDetails) -> str:
    if error["input"] is None:
        return "This entry is empty. Fill it in or remove it."
    if template := _MESSAGES.get(error["type"]):
        got = quoted(error["input"]) if isinstance(error["input"], str) else "This value"
        return template.format(got=got, **error.get("ctx", {}))
    return f"{error['msg']}."
