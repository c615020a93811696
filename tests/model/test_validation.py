"""Input that is refused: credentials, and text that is unfit to store."""

import pytest

# Put together here, so that scanners do not take this file for a leak.
SECRETS = {
    "AWS access key": "AKIA" + "Q7ZK3M9XW2B4N6PL",
    "GitHub token": "github_pat_" + "11A2b3C4d5E6f7G8h9I0j1_K2l3",
    "Anthropic API key": "sk-ant-" + "api03-Zx81Kq0LmN4pQr7StUv",
    "OpenAI API key": "sk-proj-" + "Zx81Kq0LmN4pQr7StUvWx9",
    "Slack token": "xoxb-" + "1234567890-abcdefghij",
    "private key": "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    "password in a URL": "postgres://app:" + "hunter22@db.example/app",
}


@pytest.mark.parametrize(("kind", "secret"), SECRETS.items())
def test_a_credential_is_refused_by_kind_and_never_echoed(folder, kind, secret):
    refused = folder.run("add", f"Log in with {secret} today", status=1).stderr
    assert kind in refused
    assert secret not in refused
    folder.run("add", f"Log in with {secret} today", "--allow-secret")
    [finding] = folder.memory.doctor()
    assert (finding.kind, finding.line, secret in str(finding)) == ("credential", 6, False)


def test_tags_and_edits_are_checked_too_and_lookalikes_pass(folder):
    harmless = (
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 550e8400-e29b-41d4-a716-446655440000, "
        "https://user:${TOKEN}@host, http://localhost:8080?to=a@b, task-sk-learn-is-a-library-for-learning"
    )
    memory = folder.memory.add(harmless)
    folder.run("edit", memory.id, "--tags", SECRETS["AWS access key"], status=1)
    assert folder.memory.list() == [memory]


@pytest.mark.parametrize(
    ("arguments", "stdin", "reason"),
    [
        (["  "], "", "empty"),
        (["Text", "--tags", "a|b"], "", "cannot hold"),
        (["-"], b"caf\xe9", "not valid UTF-8"),
        (["-"], "x" * (1 << 20) + "x", "over the limit"),
        (["Text", "--tags", ",".join(map(str, range(101)))], "", "over the limit"),
    ],
    ids=["empty", "tag", "encoding", "size", "tags"],
)
def test_unfit_input_is_refused_with_the_reason(folder, arguments, stdin, reason):
    assert reason in folder.run("add", *arguments, stdin=stdin, status=1).stderr
    assert not folder.snapshot()
