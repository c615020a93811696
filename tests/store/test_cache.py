"""The folder for derived files."""


def test_outside_git_a_purge_clears_only_our_own_files(folder):
    secret = folder.memory.add("The passphrase is marzipan")
    assert folder.found("marzipan")
    others = [folder.write(f".ralph/cache/{name}", "theirs") for name in ("a.json", "0123456789ab-b", "deep/c")]
    folder.memory.delete(secret.id, purge=True)
    assert [path.read_text() for path in others] == ["theirs"] * 3
    assert not [path for path, data in folder.snapshot().items() if b"marzipan" in data]
