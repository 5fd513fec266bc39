"""One call to a tool in Chat Completions, put together from fragments that servers cut in different ways."""

import json
from dataclasses import dataclass, field

from reasonlab.request import Json
from reasonlab.wire.parts import is_object


@dataclass
class StreamedCall:
    id: object = None
    name: str = ""
    seals: Json = field(default_factory=dict)
    _pieces: list[str] = field(default_factory=list)

    def add(self, call_id: object, name: str, arguments: str) -> None:
        """A name may come once, in pieces, or again with every fragment."""
        self.id = self.id or call_id
        self.name = name if name.startswith(self.name) else self.name + name
        if arguments:
            self._pieces.append(arguments)

    def is_followed_by(self, call_id: object, name: str, arguments: str) -> bool:
        """Whether this fragment starts another call, although it has the same index as this one.

        Gemini sends each call whole, all with no index or the same one, and at times with no id.
        """
        if not (name and self.name):
            return False
        if call_id and self.id and call_id != self.id:
            return True
        if call_id and call_id == self.id and name == self.name:
            return False
        return is_object(arguments) and is_object(self.arguments)

    @property
    def arguments(self) -> str:
        """The pieces joined, without the text that some servers send twice.

        Repeats are looked for only if the joined text is not a JSON object, since "100" may well follow "10".
        """
        joined = "".join(self._pieces)
        if len(self._pieces) < 2 or is_object(joined):
            return joined
        *earlier, last = self._pieces
        if is_object(last):
            before = "".join(earlier)
            is_cumulative = all(map(last.startswith, earlier))
            is_sent_again = last.startswith(before) or (is_object(before) and json.loads(before) == json.loads(last))
            if is_cumulative or is_sent_again:
                return last
        half = joined[: len(joined) // 2]
        return half if joined == half * 2 and is_object(half) else joined
