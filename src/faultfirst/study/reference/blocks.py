"""Marked blocks in Markdown, each filled by a named query.

    <!-- query: NAME ARGUMENT … -->what the query gave<!-- end -->

An answer of one line may stand inside a sentence. Marks in fenced code are examples, and stay.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from faultfirst.core.errors import FaultfirstError, suggestion

Query = Callable[..., str]

_MARK = "<!-- query:"
_FENCE_OR_BLOCK = re.compile(
    rf"^```.*?^```|{_MARK}(?P<call>[^>]*)-->(?P<rest>(?:(?!{_MARK}).)*?<!-- end -->)?",
    re.DOTALL | re.MULTILINE,
)


def filled(page: Path, queries: Mapping[str, Query], reference: Path) -> str:
    """The page's text, with each block's `query(reference, *arguments)` in it."""

    def answered(found: re.Match[str]) -> str:
        if found["call"] is None:
            return found[0]
        name, *arguments = found["call"].split() or [""]
        if name not in queries:
            raise FaultfirstError(
                f"{page}: there is no query '{name}'. {suggestion(name, queries)}"
            )
        if found["rest"] is None:
            raise FaultfirstError(f"{page}: the block '{name}' is open. End it with <!-- end -->.")
        try:
            answer = queries[name](reference, *arguments)
        except KeyError as error:
            raise FaultfirstError(
                f"{page}: the committed scores lack {error}, which '{found['call'].strip()}' asks "
                "for. Correct the block, or remove it."
            ) from error
        answer = f"\n\n{answer.strip()}\n\n" if "\n" in answer else answer
        return f"{_MARK}{found['call']}-->{answer}<!-- end -->"

    return _FENCE_OR_BLOCK.sub(answered, page.read_text(encoding="utf-8"))
