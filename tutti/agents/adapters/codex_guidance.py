"""Which guidance Codex's model has read."""

from tutti.lib.model import Json


class Guidance:
    """The guidance that was sent into a turn of Codex, and whether its model has read it.

    Codex may accept a steer as its turn ends, record it, and never call the model with it.

    So a text counts as read only once the model has begun an item after it.
    """

    def __init__(self) -> None:
        self._sent: list[str] = []
        self._recorded: list[str] = []

    def add(self, text: str) -> None:
        self._sent.append(text)

    def item_started(self, item: Json) -> None:
        if item["type"] != "userMessage":
            self._recorded.clear()
        elif (text := item["content"][0].get("text")) in self._sent:
            self._sent.remove(text)
            self._recorded.append(text)

    def take_unread(self) -> list[str]:
        unread = self._recorded + self._sent
        self._recorded, self._sent = [], []
        return unread
