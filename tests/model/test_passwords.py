"""Development defaults pass, and a password in a sentence gets a warning."""

import pytest

from ralph_mem.model import secrets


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
    assert bool(secrets.kind_in(f"Use postgres://{rest}")) is is_refused


@pytest.mark.parametrize(
    "text",
    ["The password for the staging box is `hunter22`.", "DB_PASSWORD=s3cr3t!x", '{"password": "Tr0ub4dor"}'],
)
def test_a_stated_password_is_noticed(text):
    assert secrets.seems_to_state_password(text)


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
    assert not secrets.seems_to_state_password(text)


def test_a_stated_password_stays_out_of_the_project_unless_it_is_allowed(folder):
    text = "the staging admin password is Tr0ub4dor&3xq"
    assert "seems to hold a password" in folder.run("add", text, status=1).stderr
    warning = folder.run("add", text, "--scope", "personal").stderr
    assert "seems to hold a password" in warning
    assert "Tr0ub4dor" not in warning
    [personal] = folder.memory.list()
    folder.run("promote", personal.id, status=1)
    assert folder.texts(scope="project") == []
    assert "seems to hold" not in folder.run("add", text, "--allow-secret").stderr
    assert folder.texts(scope="project") == [text]


def test_an_edit_that_brings_one_in_is_judged_as_an_add_is(folder):
    folder.run("edit", folder.memory.add("Ask for access").id, "--content", "The password is hunter22", status=1)
    folder.memory.edit(folder.memory.add("Ask me", scope="personal").id, content="The password is hunter22")
    assert "seems to hold a password" in folder.warnings[0]
