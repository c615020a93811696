"""Development defaults pass, and a password in a sentence gets a warning."""

import pytest

from ralph_mem.model import credentials


@pytest.mark.parametrize(
    ("rest", "is_refused"),
    [
        ("postgres:postgres@localhost/dev", False),
        ("shop:shop@127.0.0.1:5432/shop", False),
        ("app:changeme@[::1]/app", False),
        ("guest:guest@localhost.", False),
        ("postgres:postgres@db.example/dev", True),
        ("postgres:postgres@localhost.example/dev", True),
        ("postgres:postgres@localhost:1@db.example/dev", True),
        ("postgres:hunter22@localhost/dev", True),
    ],
)
def test_only_a_plain_placeholder_on_this_machine_passes(rest, is_refused):
    assert bool(credentials.kind_in(f"Use postgres://{rest}")) is is_refused


@pytest.mark.parametrize(
    "text",
    ["The password for the staging box is `hunter22`.", "DB_PASSWORD=s3cr3t!x", '{"password": "Tr0ub4dor"}'],
)
def test_a_stated_password_is_noticed(text):
    assert credentials.seems_to_state_password(text)


@pytest.mark.parametrize(
    "text",
    [
        "The password is required",
        "The password is base64-encoded",
        "The password is argon2id hashed",
        "password: ${DB2_PASSWORD}",
        "The password is DB2_PASSWORD in the environment",
        "password = hash256(raw)",
        "The password is 12-character at least",
        "Password: secrets/db2.txt",
    ],
)
def test_talk_about_passwords_is_not(text):
    assert not credentials.seems_to_state_password(text)


def test_a_stated_password_is_stored_with_a_warning_that_does_not_repeat_it(folder):
    text = "the staging admin password is Tr0ub4dor&3xq"
    warning = folder.run("add", text).stderr
    assert "seems to hold a password" in warning
    assert "Tr0ub4dor" not in warning
    assert folder.texts() == [text]
    assert "seems to hold" not in folder.run("add", text, "--allow-secret").stderr


def test_an_edit_that_brings_one_in_gets_the_warning_too(folder):
    folder.memory.edit(folder.memory.add("Ask for access").id, content="The password is hunter22")
    assert "seems to hold a password" in folder.warnings[0]
