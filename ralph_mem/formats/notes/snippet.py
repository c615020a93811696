"""A snippet's text is its description followed by its code in a fence."""

import re

_SHORTEST_FENCE = 3


def compose(description: str, code: str, path: str | None = None) -> str:
    """The fence is longer than any run of backticks in the code, and the extension of `path` is its language."""
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(_SHORTEST_FENCE, longest_run + 1)
    extension = re.search(r"\.(\w{1,12})$", path or "")
    block = f"{fence}{extension[1] if extension else ''}\n{code}\n{fence}"
    return f"{description}\n\n{block}" if description else block


def split(content: str) -> tuple[str, str | None]:
    """The description and the code. The code is None if the text does not end in a fence."""
    above, _, fence = content.rstrip().rpartition("\n")
    if not re.fullmatch("`{3,}|~{3,}", fence):
        return content, None
    # The added line feed lets the first line be the one that opens the fence.
    opening = f"\n{above}".rfind(f"\n{fence}")
    if opening < 0:
        return content, None
    description = above[:opening].rstrip("\n")
    _, _, code = above[opening:].partition("\n")
    return description, code
