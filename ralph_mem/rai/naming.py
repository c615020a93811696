"""How a name in a document becomes part of a node's id."""

import re


def slug(name: str) -> str:
    """The name in lower case, with hyphens between its words. The letters of every script are kept."""
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def title_slug(name: str) -> str:
    """RaiSE's slug for an outcome or a principle: accented letters and punctuation are dropped."""
    kept = re.sub(r"[^a-z0-9 -]", "", name.lower())
    return slug(kept) or slug(name)


def term_slug(name: str) -> str:
    """RaiSE's slug for a glossary term: accented letters and punctuation become hyphens."""
    return slug(re.sub(r"[^a-z0-9]", "-", name.lower())) or slug(name)
