"""Whether git ignores a folder that is not there, however .gitignore was saved."""

import pytest

from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout

RULES = ["*.log\n\nbuild/\ncache/*\n", "*.log\r\n\r\nbuild/\r\ncache/*\r\n", "*.log\n  \nbuild/\ncache/*\n"]


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("by_rules_alone", [False, True])
def test_a_blank_line_ignores_no_folder(repo, rules, by_rules_alone):
    repo.write(".gitignore", rules)
    paths = ["src/", "src/billing.py/", "build/", "lib/build/", "cache/", "run.log"]
    assert queries.ignored(Checkout.around(repo.root), paths, by_rules_alone=by_rules_alone) == set(paths[2:])


@pytest.mark.parametrize("rules", RULES)
def test_what_is_gone_is_doubted_unless_it_is_ignored(repo, rules):
    repo.write(".gitignore", rules)
    for path in ("src/billing.py", "docs/api/index.md", "build/out.js"):
        repo.write(path, "text\n")
    repo.commit()
    for cited in ("src/billing.py", "docs/", "docs/*/", "build"):
        repo.memory.add(f"Lesson {len(repo.texts())}", files=cited)
    repo.commit()
    repo.git("rm", "-r", "src", "docs")
    repo.git("clean", "-fdx", "build")
    repo.commit()
    assert sorted(repo.texts(doubtful=True)) == ["Lesson 0", "Lesson 1", "Lesson 2"]
