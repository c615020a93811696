"""The checks in a repository that git refuses, as it does one that another user owns."""

import json

import pytest

from tests.driving import entry, memory_file

REFUSED = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}


def kinds(findings):
    return sorted(finding["kind"] for finding in findings)


def test_doctor_gives_gits_reason_once_and_runs_its_other_checks(repo):
    repo.write(repo.file, memory_file(entry("a101", "One") + entry("a101", "Two")))
    findings = repo.json("doctor", status=1, env=REFUSED)
    assert kinds(findings) == ["duplicate-id", "git"]
    [refusal] = [finding for finding in findings if finding["kind"] == "git"]
    assert refusal["level"] == "fault"
    assert "safe.directory" in refusal["message"]


def test_a_conflict_is_reported_but_not_resolved_without_git(repo):
    ours, theirs = (json.dumps({"id": "PAT-001", "content": text}) for text in ("Ours", "Theirs"))
    conflicted = f"<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> other\n"
    repo.write(repo.patterns, conflicted)
    assert kinds(repo.json("doctor", "--fix", status=1, env=REFUSED)) == ["conflict", "git"]
    assert repo.patterns.read_text() == conflicted


@pytest.mark.parametrize("format", ["table", "json"])
def test_status_shows_gits_reason(repo, format):
    assert "safe.directory" in repo.run("status", "--format", format, status=None, env=REFUSED).stdout


def test_graph_validate_gives_gits_reason(repo):
    repo.memory.add("Text")
    repo.memory.graph_build()
    [refusal] = repo.json("graph", "validate", status=1, env=REFUSED)
    assert refusal["kind"] == "git"
    assert "safe.directory" in refusal["message"]
