"""Spotting credentials by their published shapes. Entropy is no guide: hashes and UUIDs must pass."""

import re

_START = r"(?<![A-Za-z0-9_-])"
_HAS_DIGIT_OR_CAPITAL = r"(?=[\w-]{0,200}[0-9A-Z])"
# Not a variable such as $PASS or <password>, a row of stars, x or dots, or a word such as "secret".
_NOT_A_PLACEHOLDER = r"(?![$<{%*\[]|(?i:password|passwd|pass|pwd|secret|token|x+|\.+)@)"
_NOT_A_PORT = r"(?![0-9]+[?#])"
_URL_USER = r"[^\s/:@]{0,200}+"
_URL_PASSWORD = r"[^\s/@]{1,200}+"

# Each row is a kind, its hints and its shape. One hint must occur in the text, so that most texts
# need no expression compiled.
_SHAPES = (
    ("private key", ("PRIVATE KEY",), r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"),
    ("AWS access key", ("AKIA", "ASIA"), r"(?<![A-Z0-9])(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])"),
    ("AWS secret key", ("ecret", "ECRET"), r"(?i)secret[_ -]?access[_ -]?key\W{1,5}[A-Za-z0-9/+]{40}(?![A-Za-z0-9/+])"),
    ("Azure storage key", ("AccountKey=",), r"AccountKey=[A-Za-z0-9+/]{40}"),
    ("Google API key", ("AIza",), r"AIza[\w-]{35}"),
    ("Google OAuth token", ("ya29.", "GOCSPX-"), r"(?:ya29\.|GOCSPX-)[\w-]{24}"),
    (
        "GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{22}",
    ),
    ("GitLab token", ("glpat-",), r"glpat-[\w-]{20}"),
    ("Slack token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{9}"),
    ("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/T\w{5,20}/B\w{5,20}/\w{16}"),
    ("Anthropic API key", ("sk-ant-",), r"sk-ant-[\w-]{20}"),
    (
        "OpenAI API key",
        ("sk-",),
        rf"{_START}sk-(?:(?:proj|svcacct|admin)-{_HAS_DIGIT_OR_CAPITAL}[\w-]{{20}}|[A-Za-z0-9]{{32}})",
    ),
    ("Stripe key", ("k_live_",), r"[sr]k_live_[A-Za-z0-9]{16}"),
    ("SendGrid key", ("SG.",), r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("npm token", ("npm_",), r"npm_[A-Za-z0-9]{36}"),
    ("Python package index token", ("pypi-",), r"pypi-AgE[\w-]{40}"),
    ("Hugging Face token", ("hf_",), rf"{_START}hf_[A-Za-z0-9]{{34}}"),
    ("JSON web token", ("eyJ",), rf"{_START}eyJ[\w-]{{8,}}+\.eyJ[\w-]{{8,}}+\.[\w-]{{8}}"),
    ("password in a URL", ("://",), rf"://{_URL_USER}:{_NOT_A_PORT}{_NOT_A_PLACEHOLDER}{_URL_PASSWORD}@"),
)


def kind_in(text: str) -> str | None:
    """Name the first kind of credential that `text` seems to hold."""
    for kind, hints, shape in _SHAPES:
        if any(hint in text for hint in hints) and re.search(shape, text):
            return kind
    return None
