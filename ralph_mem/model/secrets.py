"""Finding credentials, and masking those that were not stored with --allow-secret.

They are known by their published shapes. Entropy is no guide: hashes and UUIDs must pass.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from ralph_mem.model import ids
from ralph_mem.model.memory import Memory

_START = r"(?<![A-Za-z0-9_-])"
_HAS_DIGIT_OR_CAPITAL = r"(?=[\w-]{0,200}[0-9A-Z])"
# Not a variable such as $PASS or <password>, a row of stars, x or dots, or a word such as "secret".
_NOT_A_PLACEHOLDER = r"(?![$<{%*\[]|(?i:password|passwd|pass|pwd|secret|token|x+|\.+)@)"
# A development default: on this machine, a stock word or the user's own plain name as the password.
_STOCK_PASSWORD = r"(?i:postgres|mysql|redis|root|admin|guest|user|test|dev|local|example|changeme)"
_THIS_MACHINE = r"(?i:localhost|127\.0\.0\.1|\[::1\])(?!\.?[\w-]|[^\s/@]{0,200}+@)"
_NOT_A_LOCAL_DEFAULT = rf"(?!(?:(?P<user>[a-z_-]{{1,40}}):(?P=user)|[\w-]{{0,40}}:{_STOCK_PASSWORD})@{_THIS_MACHINE})"
_NOT_A_PORT = r"(?![0-9]+[?#])"
_URL_USER = r"[^\s/:@]{0,200}+"
# It runs to the last @ before the path.
_URL_PASSWORD = r"[^\s/@]{1,200}+(?:@[^\s/@]{0,200}+(?=@))*+"
# What a token has beyond the shortest of its kind. A full stop at its end belongs to the sentence.
_REST = r"(?:\.?[A-Za-z0-9_-])*+"
_UP_TO_END_LINE = r"(?:(?!-----)[\s\S])*+(?=-----END)"
_BETWEEN_KEY_LINES = r"(?:\s|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,200}+){0,200}+"
# A key that was pasted without its last line ends where its Base64 does.
_KEY_LINES = rf"(?:{_BETWEEN_KEY_LINES}(?:[A-Za-z0-9+/]{{16,}}+=*+|[A-Za-z0-9+/]++=++))*+"


def _token(prefix: str, shortest: str) -> str:
    """The shape of a token whose prefix only says what kind it is."""
    return f"(?:{prefix})(?P<secret>(?:{shortest}){_REST})"


# Each row is a kind, its hints and its shape. One hint must occur in the text, so that most texts
# need no expression compiled. A shape's group `secret` is the whole of what must not be shown.
_SHAPES = (
    (
        "private key",
        ("PRIVATE KEY",),
        rf"-----BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----(?P<secret>{_UP_TO_END_LINE}|{_KEY_LINES})",
    ),
    ("AWS access key", ("AKIA", "ASIA"), r"(?<![A-Z0-9])(?:AKIA|ASIA)(?P<secret>[A-Z0-9]{16})(?![A-Z0-9])"),
    (
        "AWS secret key",
        ("ecret", "ECRET"),
        r"(?i)secret[_ -]?access[_ -]?key\W{1,5}?(?P<secret>[A-Za-z0-9/+]{40})(?![A-Za-z0-9/+])",
    ),
    ("Azure storage key", ("AccountKey=",), r"AccountKey=(?P<secret>[A-Za-z0-9+/]{40,}+=*+)"),
    ("Google API key", ("AIza",), _token("AIza", r"[\w-]{35}")),
    ("Google OAuth token", ("ya29.", "GOCSPX-"), _token(r"ya29\.|GOCSPX-", r"[\w-]{24}")),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _token("gh[pousr]_", "[A-Za-z0-9]{30}")),
    ("GitHub token", ("github_pat_",), _token("github_pat_", r"\w{22}")),
    ("GitLab token", ("glpat-",), _token("glpat-", r"[\w-]{20}")),
    ("Slack token", ("xox", "xapp-"), _token("xox[abeprs]-|xapp-", "[0-9][A-Za-z0-9-]{9}")),
    ("Slack webhook", ("hooks.slack.com",), _token(r"hooks\.slack\.com/services/", r"T\w{5,20}/B\w{5,20}/\w{16}")),
    ("Anthropic API key", ("sk-ant-",), _token("sk-ant-", r"[\w-]{20}")),
    (
        "OpenAI API key",
        ("sk-",),
        _token(f"{_START}sk-", rf"(?:proj|svcacct|admin)-{_HAS_DIGIT_OR_CAPITAL}[\w-]{{20}}|[A-Za-z0-9]{{32}}"),
    ),
    ("Stripe key", ("k_live_",), _token("[sr]k_live_", "[A-Za-z0-9]{16}")),
    ("SendGrid key", ("SG.",), _token(r"SG\.", r"[\w-]{22}\.[\w-]{43}")),
    ("npm token", ("npm_",), _token("npm_", "[A-Za-z0-9]{36}")),
    ("Python package index token", ("pypi-",), _token("pypi-", r"AgE[\w-]{40}")),
    ("Hugging Face token", ("hf_",), _token(f"{_START}hf_", "[A-Za-z0-9]{34}")),
    ("JSON web token", ("eyJ",), _token(f"{_START}eyJ", r"[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8}")),
    (
        "password in a URL",
        ("://",),
        rf"://{_NOT_A_LOCAL_DEFAULT}{_URL_USER}:{_NOT_A_PORT}{_NOT_A_PLACEHOLDER}(?P<secret>{_URL_PASSWORD})@",
    ),
)

# As in "the password for staging is VALUE" and "DB_PASSWORD=VALUE".
_STATED_PASSWORD = (
    r"(?i)pass(?:word|wd|phrase)[\"'`*]{0,2}(?: (?:for|of|to|on)(?: [\w.@-]{1,40}){1,4}?)?"
    r"(?:\s(?:is|was)(?: now)?:?\s|\s?[:=])[\s\"'`*]{0,5}(?P<value>[^\s\"'`]{6,200})"
)
# A variable, a path, a URL, code, a measure such as 12-character, or the name of a way to hash or encode.
_NOT_A_PASSWORD = (
    r"[$<{%\[/~.]|[A-Z0-9]+_[A-Z0-9_]+$|[\w.]+[(\[/]|\w+://|[0-9]+[-+][a-z0-9]+$"
    r"|(?i:argon2|pbkdf2|sha-?[0-9]|md5|base(?:32|64)|utf-?[0-9]|aes-?[0-9])"
)

_Value = TypeVar("_Value")
# Enough digests to tell one credential from another, and too few to confirm a guess at one.
_DIGESTS = 1 << 16
# A row of stars, or the few that stand for a short password in a URL.
_STARS = r"\*{3,}|:\*+@"


def found_in(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The kind and the match of each credential that `text` seems to hold. Two may overlap."""
    for kind, hints, shape in _SHAPES:
        for hint in hints:
            if hint in text:
                for match in re.finditer(shape, text):
                    yield kind, match
                break


def kind_in(text: str) -> str | None:
    """Name the first kind of credential that `text` seems to hold."""
    return next((kind for kind, _ in found_in(text)), None)


def seems_to_state_password(text: str) -> bool:
    """Whether `text` calls a mix of letters and digits a password. That is a guess, so nothing is masked by it."""
    if "pass" not in text.lower():
        return False
    for match in re.finditer(_STATED_PASSWORD, text):
        value = match["value"].rstrip(".,;)")
        is_mixed = any(map(str.isalpha, value)) and any(map(str.isdigit, value))
        if is_mixed and not re.match(_NOT_A_PASSWORD, value):
            return True
    return False


def masked(value: _Value, allowed: Collection[str] = ()) -> _Value:
    """A copy of a text, a memory or any records and lists of them, with stars in place of each credential.

    A record's `allowed_secrets` covers the texts inside it. Each text keeps its length and its white space, so an
    offset into it stays true. A text or a memory that has nothing to mask is returned itself.
    """
    allowed = getattr(value, "allowed_secrets", allowed)
    copy: Any = value
    if isinstance(value, str):
        copy = masked_text(value, allowed)
    elif isinstance(value, Memory) and not _has_any_to_mask(value):
        pass
    elif is_dataclass(value) and not isinstance(value, type):
        copy = replace(value, **{each.name: masked(getattr(value, each.name), allowed) for each in fields(value)})
    elif isinstance(value, dict):
        copy = value.copy()
        copy.clear()
        copy.update({masked(key, allowed): masked(item, allowed) for key, item in value.items()})
    elif isinstance(value, list | tuple):
        # A named tuple is made from its items by `_make`.
        copy = getattr(value, "_make", type(value))([masked(item, allowed) for item in value])
    result: _Value = copy
    return result


def _has_any_to_mask(memory: Memory) -> bool:
    text = "\0 ".join([memory.id, *memory.doubts, *(text for _, text in memory.texts())])
    return masked_text(text, memory.allowed_secrets) is not text


def masked_text(text: str, allowed: Collection[str] = ()) -> str:
    """`text` with stars in place of each credential whose digest is not `allowed`."""
    spans = [match.span("secret") for _, match in found_in(text) if digest(match) not in allowed]
    if not spans:
        return text
    parts = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            parts.append(text[done:start])
            parts.append(re.sub(r"\S", "*", text[max(start, done) : end]))
            done = end
    return "".join(parts) + text[done:]


def allowing_all(memory: Memory) -> Memory:
    """`memory` with each credential that it now holds allowed, and no other."""
    return replace(memory, allowed_secrets=_digests_in(memory))


def without_unused_digests(memory: Memory) -> Memory:
    """`memory` with no trace of the allowed credentials that it no longer holds."""
    if not memory.allowed_secrets:
        return memory
    held = _digests_in(memory)
    return replace(memory, allowed_secrets=tuple(each for each in memory.allowed_secrets if each in held))


def has_stars(text: str) -> bool:
    """Whether a text that has been masked may have held a credential."""
    return re.search(_STARS, text) is not None


def has_stars_for_credential(before: Memory, after: Memory) -> bool:
    """Whether `after` seems to be written from the masked form of `before`. A copy may have miscounted the stars."""
    was_held, is_held = (Counter(digest(match) for _, match in credentials_in(memory)) for memory in (before, after))
    if set(was_held - is_held) <= set(before.allowed_secrets):
        return False
    old_stars, new_stars = (
        Counter(stars for _, text in memory.texts() for stars in re.findall(_STARS, text)) for memory in (before, after)
    )
    return bool(new_stars - old_stars)


def credentials_in(memory: Memory) -> list[tuple[str, re.Match[str]]]:
    """The kind and the match of each credential in any text of a memory, allowed or not."""
    return [found for _, text in memory.texts() for found in found_in(text)]


def _digests_in(memory: Memory) -> tuple[str, ...]:
    return tuple(sorted({digest(match) for _, match in credentials_in(memory)}))


def digest(credential: re.Match[str]) -> str:
    """What `Memory.allowed_secrets` holds for a credential. White space is left out, since editors change it."""
    secret = "".join(credential["secret"].split())
    return f"{ids.digest(secret) % _DIGESTS:04x}"
