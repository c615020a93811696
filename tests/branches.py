"""Two branches that change the same memory files, merged by real git."""


def add(folder, kind, text, tags=()):
    return folder.memory.pattern_add(text, tags=tags) if kind == "record" else folder.memory.add(text, kind, tags)


def diverge(repo, ours, theirs):
    repo.commit()
    repo.git("switch", "--create", "other")
    theirs()
    repo.commit()
    repo.git("switch", "main")
    ours()
    repo.commit()


def merge(repo, ours, theirs, status=0, env=None):
    diverge(repo, ours, theirs)
    return repo.git("merge", "other", "--no-edit", status=status, env=env)
