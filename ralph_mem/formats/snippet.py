"""A snippet's text is its description followed by its code in a fence."""

import re


def compose(description: str, code: str, path: str | None = None) -> str:
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest_run + 1)
    suffix = re.search(r"\.(\w{1,12})$", path or "")
    block = f"{fence}{suffix[1] if suffix else ''}\n{code}\n{fence}"
    return f"{description}\n\n{block}" if description else block


def split(content: str) -> tuple[str, str | None]:
    """The description and the code. The code is None if the text does not end in a fence."""
    rest, _, fence = content.rstrip().rpartition("\n")
    if not re.fullmatch("`{3,}|~{3,}", fence) or (start := f"\n{rest}".rfind(f"\n{fence}")) < 0:
        return content, None
    return rest[:start].rstrip("\n"), rest[start:].partition("\n")[2]
