"""A snippet's text is its description followed by its code in a fence."""

import re

_SHORTEST_FENCE = 3
_FENCE = "`{3,}|~{3,}"
_FILE_EXTENSION = r"\.(\w{1,12})$"


def compose(description: str, code: str, path: str | None = None) -> str:
    """The fence is longer than any run of backticks in the code, and the extension of `path` is its language."""
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(_SHORTEST_FENCE, longest_run + 1)
    language = ""
    if extension := re.search(_FILE_EXTENSION, path or ""):
        language = extension[1]
    block = f"{fence}{language}\n{code}\n{fence}"
    if not description:
        return block
    return f"{description}\n\n{block}"


def split(content: str) -> tuple[str, str | None]:
    """The description and the code. The code is None if the text does not end in a fence."""
    above, _, fence = content.rstrip().rpartition("\n")
    if not re.fullmatch(_FENCE, fence):
        return content, None
    # The added line feed lets the first line be the one that opens the fence.
    opening = f"\n{above}".rfind(f"\n{fence}")
    if opening < 0:
        return content, None
    description = above[:opening].rstrip("\n")
    _, _, code = above[opening:].partition("\n")
    return description, code
