"""Which command lines a guard fits, and which bans a text has."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_mem import Event, Memory
from ralph_mem.guards.bans import guards_of
from ralph_mem.guards.match import keys_for
from ralph_mem.hooks.calls import ToolCall
from ralph_mem.text import shell


def is_held(root, line, text="A lesson", **guards):
    call = ToolCall(Event("before_tool", command=line), str(root))
    memory = Memory("mem-1-abcd", "pattern", text, **{key: (value,) for key, value in guards.items()})
    keys = keys_for(call.commands, call.edits)
    return any(each.key in keys and each.fits(call.commands, call.edits, str(root)) for each in guards_of(memory))


STASHES = [
    "git stash",
    "git stash push -m wip",
    "git status && git stash && git pull",
    "git diff --quiet || git stash",
    "make; git stash",
    "make\ngit stash\n",
    "git \\\n  stash",
    "git stash | tee log",
    "git stash 2>&1 >/dev/null &",
    "(cd app && git stash)",
    "{ git stash; }",
    "saved=$(git stash create)",
    'echo "saved $(git stash create)"',
    "echo `git stash`",
    "diff <(git stash show) x",
    "GIT_DIR=.git LANG=C git stash",
    "env -u PAGER A=1 git stash",
    "sudo git stash",
    "sudo -u deploy -E git stash",
    "timeout 30 git stash",
    "nohup nice -n 5 git stash",
    "time git stash",
    "bash -lc 'git stash'",
    '/bin/zsh -c "cd x; sudo git stash"',
    "bash -euo pipefail -c 'git stash'",
    "bash <<'EOF'\ngit stash\nEOF",
    "bash -euxo pipefail -c 'git stash'",
    "bash -ce 'git stash'",
    "cat <<EOF | bash\ngit stash\nEOF",
    "echo $'it\\'s'; git stash",
    "cd ~\0; git stash",
    "eval 'git stash'",
    "/usr/bin/git stash",
    "git.exe stash",
    "\\git stash",
    "'git' \"stash\"",
    "git -C x stash",
    "git --no-pager -c color.ui=never stash",
    "git --git-dir=.git stash",
    "if ! git stash; then exit; fi",
    "for d in a b; do git -C $d stash; done",
    "ls | xargs -I {} git -C {} stash",
    "find . -name .git -exec git stash \\;",
    "cat <<EOF > notes\ndon't\nEOF\ngit stash",
    "git commit -m \"$(cat <<'EOF'\nIt's done :)\nEOF\n)\" && git stash",
    "echo $((1 << 2))\ngit stash",
    "ralph-mem search stash && git stash",
    "# it's dirty\ngit stash",
    f"cat <<EOF\n{'text ' * 50_000}\nEOF\ngit stash",
]
NO_STASHES = [
    "git status",
    "git stashes",
    "legit stash",
    "git commit -m stash",
    "git commit -m 'git stash'",
    'git commit -m "first; git stash"',
    "git log --grep stash",
    "git --no-pager log --grep stash",
    "git -C stash status",
    "git checkout stash",
    "git help stash",
    "git stash --help",
    "echo git stash",
    "echo 'a && git stash'",
    "echo ';' git stash",
    "echo '$(git stash)'",
    'echo "\\`git stash\\`"',
    "printf '%s' \"git stash\" > notes",
    "grep -rn 'git stash' docs",
    "rg git stash",
    "man git stash",
    "command -v git stash",
    "make # then git stash",
    "cat <<EOF\ngit stash\nEOF",
    "cat <<-'EOF' | wc\n\tgit stash\n\tEOF",
    "git commit -m \"$(cat <<'EOF'\nSay why\ngit stash is banned\nEOF\n)\"",
    "python - <<EOF\ngit stash\nEOF",
    "python -c 'git stash'",
    "bash -c 'echo git stash'",
    "ralph-mem add 'Never run `git stash`' --before-command 'git stash'",
    "ralph-mem search git stash",
    "sudo ralph-mem add - <<EOF\ngit stash\nEOF",
    "git; stash",
    "echo 'never closed; git stash",
]


@pytest.mark.parametrize("line", STASHES + NO_STASHES, ids=lambda line: line[:60])
def test_a_command_matches_wherever_it_really_runs(tmp_path, line):
    assert is_held(tmp_path, line, before_command="git stash") == (line in STASHES)


@pytest.mark.parametrize(
    ("guard", "line", "expected"),
    [
        ("git push --force", "git push origin main --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git push --force", "git push && rm --force x", False),
        ("git push --force <branch>", "git push --force origin", True),
        ("git commit --no-verify", "git commit -m 'avoid --no-verify'", False),
        ("git commit -n", "git commit -anm wip", True),
        ("git push origin main", "git push -u origin main", True),
        ("git push origin main", "git push origin topic", False),
        ("git add .", "git add ./", True),
        ("git add .", "git add .gitignore", False),
        ("rm -rf build", "rm -f -r dist ./build/", True),
        ("rm -rf /", "rm -rf /tmp/x", False),
        ("rm -rf", "rm -f x", False),
        ("rm -rf", "rm -- -rf", False),
        ("find -delete", "find . -depth -ls -type f", False),
        ("terraform apply", "terraform -chdir=prod apply -auto-approve", True),
        ("terraform apply", "terraform plan -out apply", False),
        ("kubectl delete", "kubectl -n prod delete pod x", True),
        ("npm publish", "npm --silent run publish", False),
        ("docker compose down -v", "docker compose -f dev.yml down -v", True),
        ("pytest -n auto", "pytest -n 2", False),
        ("make --jobs=8", "make --jobs 8", True),
        ("pytest", "uv run --with x pytest -q", True),
        ("pytest", ".venv/bin/python -m pytest", True),
        ("pip install", "python3 -m pip install x", True),
        ("pip install", "pip3 install x", True),
        ("pip install", "uv pip install x", False),
        ("python", "python3 x.py", False),
        ("sudo pip install", "pip install x", False),
        ("sudo pip install", "sudo -H pip install x", True),
        ("./deploy.sh", "bash scripts/deploy.sh prod", True),
        ("./deploy.sh", "cat deploy.sh", False),
        ("./deploy.sh", "bash -n deploy.sh", False),
        ("./deploy.sh", "source deploy.sh", True),
        ("make clean", "make V=1 clean", True),
        ("cargo fmt", "cargo +nightly fmt", True),
        ("prisma db push", "npx prisma@latest db push", True),
        ("prisma db push", "pnpm dlx prisma db push", True),
        ("prisma db push", "npm exec -- prisma db push", True),
        ("HUSKY=0 git commit", "git commit", False),
        ("HUSKY=0 git commit", "HUSKY=0 git commit -m x", True),
        ("curl | sh", "curl -s x | sh", True),
        ("curl | sh", "sh build.sh", False),
    ],
)
def test_a_guard_has_options_operands_and_wrappers_of_its_own(tmp_path, guard, line, expected):
    assert is_held(tmp_path, line, before_command=guard) == expected


@pytest.mark.parametrize(
    ("text", "held", "passed"),
    [
        ("Never run `pytest`; use `uv run pytest`.", "pytest -q", "uv run pytest -q"),
        ("Never run `pytest` directly, always through `uv run`.", "pytest -q", "uv run pytest -q"),
        ("Do not run `git stash`. `git stash list` is fine.", "git stash pop", "git stash list"),
        ("Never run `make test` without `-j1`.", "make test", "make -j1 test"),
        ("Never run `git commit` with `--no-verify`.", "git commit --no-verify", "git commit"),
        ("Never run `git stash`: `git stash pop` lost work.", "git stash pop", "git status"),
        ("Never run `git stash`, and do not use `git stash pop`.", "git stash pop", "git status"),
        ("Never run `pip install`, use `python -m pip install`", "python -m pip install a; pip install b", "pip list"),
    ],
)
def test_the_form_that_a_memory_recommends_passes(tmp_path, text, held, passed):
    assert (is_held(tmp_path, held, text), is_held(tmp_path, passed, text)) == (True, False)


EDITS = [
    "echo x >> CHANGELOG.md",
    "echo x >CHANGELOG.md",
    "> CHANGELOG.md",
    "{ echo a; cat old; } > ./CHANGELOG.md",
    "cat <<EOF > CHANGELOG.md\nx\nEOF",
    "cd docs && echo x >> ../CHANGELOG.md",
    "(cd docs); echo x >> CHANGELOG.md",
    "sed -i 's/a/b/' CHANGELOG.md",
    "sed -Ei.bak -e s/a/b/ *.md",
    "perl -pi -e 's/a/b/' CHANGELOG.md",
    "echo x | sudo tee -a CHANGELOG.md",
    "mv new CHANGELOG.md",
    "mv CHANGELOG.md old",
    "cp docs/CHANGELOG.md .",
    "rm -f CHANGELOG.md",
    "git rm CHANGELOG.md",
    "git checkout main -- CHANGELOG.md",
    "git checkout HEAD CHANGELOG.md",
    "perl -lpi -e 's/a/b/' CHANGELOG.md",
    "cat <<'EOF' | python3\nopen(join(dirname(a), 'CHANGELOG.md'), 'w')\nEOF",
    "truncate -s 0 CHANGELOG.md",
    "dd if=new of=CHANGELOG.md",
    "npx prettier --write CHANGELOG.md",
    "git apply <<EOF\n--- a/CHANGELOG.md\n+++ b/CHANGELOG.md\nEOF",
    "apply_patch <<EOF\n*** Begin Patch\n*** Update File: CHANGELOG.md\nEOF",
    "python3 - <<'EOF'\np = 'CHANGELOG.md'\ns = open(p).read()\nopen(p, 'w').write(s)\nEOF",
    "uv run python <<EOF\nfrom pathlib import Path\nPath(\"CHANGELOG.md\").write_text('x')\nEOF",
    "python -c \"open('CHANGELOG.md', mode='a').write('x')\"",
    "python - CHANGELOG.md <<EOF\nopen(sys.argv[1], 'w')\nEOF",
    "node -e \"fs.appendFileSync('CHANGELOG.md', 'x')\"",
    "bash -lc 'echo x >> CHANGELOG.md'",
]
NO_EDITS = [
    "cat CHANGELOG.md",
    "cat CHANGELOG.md > copy 2>&1",
    "wc -l < CHANGELOG.md",
    "git add CHANGELOG.md",
    "git diff -- CHANGELOG.md",
    "git restore --staged CHANGELOG.md",
    "pytest CHANGELOG.md",
    "sed -n 1,20p CHANGELOG.md",
    "grep -i fix CHANGELOG.md",
    "cp CHANGELOG.md docs",
    "echo '> CHANGELOG.md'",
    "echo x >> docs/CHANGELOG.md",
    "cd docs && rm *.md",
    "echo x > CHANGELOG.md.new",
    "cat > notes <<EOF\nrm CHANGELOG.md\nEOF",
    "python -c \"print(open('CHANGELOG.md').read())\"",
    "python - <<EOF\ns = open('CHANGELOG.md').read()\nopen('out', 'w').write(s)\nEOF",
    "python - <<EOF\nPath('out').write_text(Path('CHANGELOG.md').read_text())\nEOF",
    "python - <<EOF\nPath('out').write_text('See CHANGELOG.md for more')\nEOF",
    "python - <<EOF\np = 'CHANGELOG.md'\nprint(open(p).read().count('a'))\nEOF",
    "git checkout main",
    "python scripts/release.py CHANGELOG.md",
    "ralph-mem add x --before-edit CHANGELOG.md",
]


@pytest.fixture
def tree(folder):
    for path in ("CHANGELOG.md", "docs/CHANGELOG.md", "src/gen/api.py", "web/yarn.lock"):
        folder.write(path, "")
    return folder.root


@pytest.mark.parametrize("line", EDITS + NO_EDITS)
def test_an_edit_is_a_command_that_writes_the_file(tree, line):
    assert is_held(tree, line, before_edit="CHANGELOG.md") == (line in EDITS)


@pytest.mark.parametrize(
    ("guard", "line", "expected"),
    [
        ("src/gen/", "touch src/gen/new/a.py", True),
        ("src/gen", "touch src/generic.py", False),
        ("src/gen/api.py", "rm -r src", True),
        ("src/gen/api.py", "mv a.py src", False),
        ("src/**/*.py", "touch src/gen/api.py", True),
        ("*.lock", "rm web/yarn.lock", True),
        ("*.lock", "rm web/package.json", False),
        ("yarn.lock", "rm web/yarn.lock", True),
        ("yarn.lock", "sed -i 's/yarn.lock/bun.lock/' README.md", False),
        ("yarn.lock", "sed -i -e s/a/b/ -e 's/yarn.lock/bun.lock/' README.md", False),
        ("yarn.lock", "rm /elsewhere/yarn.lock", False),
    ],
)
def test_a_guarded_path_is_a_file_a_folder_or_a_glob(tree, guard, line, expected):
    assert is_held(tree, line, before_edit=guard) == expected


@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("Never run `terraform apply` from a laptop; the pipeline does it", ["terraform apply"]),
        ("The stash is shared, so don’t use `git stash`.", ["git stash"]),
        (
            "- **Never** run `make clean`, `make distclean` or `git clean`",
            ["make clean", "make distclean", "git clean"],
        ),
        ("Never `git push --force`, `git pull` first", ["git push --force"]),
        ("You must not use `npm`: this is a pnpm project", ["npm"]),
        ("Use the script, and never run `alembic downgrade`", ["alembic downgrade"]),
        ("Do not edit CHANGELOG.md", ["CHANGELOG.md"]),
        ("Do not edit CHANGELOG.md. The release script writes it.", ["CHANGELOG.md"]),
        ("It is generated: never hand-edit `src/api.ts` or go.sum by hand", ["src/api.ts", "go.sum"]),
        ("DO NOT MODIFY files under vendor/ (they are copied)", ["vendor/"]),
        ("`Cargo.lock` must never be edited by hand", ["Cargo.lock"]),
        ("## Never run `make clean`", ["make clean"]),
        ("⚠️ Never run `make clean`", ["make clean"]),
        ("1) Never run `make clean`", ["make clean"]),
        ("Never run `make clean`, `git clean` or any such command", ["make clean", "git clean"]),
        ("Never edit `*.pb.go` files by hand", ["*.pb.go"]),
        ("Do not edit `api.json` or the files made from it", ["api.json"]),
        ("Never run `make seed` against production", []),
        ("Never use `make seed` in production", []),
        ("Do not run `git rebase` on `main`", []),
        ("On Windows, do not run `make`", []),
        ("Never run `pytest` without arguments", []),
        ("Never use `import *` or `as any`", []),
        ("Do not edit src/setup.py while it builds", []),
        ("Do not edit `a.py`, `b.py` or `c.py` while it builds", []),
        ("If it fails, `a.lock` must not be edited", []),
        ("Do not edit `/etc/hosts`", []),
        ("Do not forget to run `make test`", []),
        ("Never skip `make test`", []),
        ("CI does not run `make docs`", []),
        ("The tests are slow and never run `make`", []),
        ("We never run `make docs` in CI", []),
        ("If the build fails, do not run `make clean`", []),
        ("Never run `make deploy` before `make test`", []),
        ("Do not run `cargo test` and `cargo build` in parallel", []),
        ("Never run `make seed` twice", []),
        ("Do not use `git log` to find the version", []),
        ("Never use `time`, use the clock fixture", []),
        ("Never call `os.exit(1)` or `x = y`", []),
        ("Do not change package.json scripts", []),
        ("Do not modify config.py's defaults", []),
        ("Do not edit setup.py while it builds", []),
        ("Do not change behaviour.", []),
        ('Its header says "Do not edit api.py"', []),
        ("```\n# Do not edit api.py\nNever run `make`\n```", []),
        ("failure: cmd=make, exit=2, next=fix it; do not run `make clean`", []),
    ],
)
def test_only_a_plain_ban_is_a_guard(text, patterns):
    assert [guard.pattern for guard in guards_of(Memory("mem-1-abcd", "pattern", text))] == patterns


PIECES = [*"\"'`\\$(){}<>;&|#\n =*\0", "<<", "$(", "git", "stash", "sudo ", "bash -c ", "cd ", "rm ", "EOF", "-"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_line_and_any_guard_can_be_compared(line):
    assert is_held("/nonexistent", line, f"Never run `{line}`", before_command=line) in (True, False)


@pytest.mark.parametrize("piece", ["$(", "(", "sudo ", "`", "a ", "<<E ", '"', "eval ", "a;"])
def test_a_runaway_line_is_read_as_far_as_a_limit(tmp_path, piece):
    assert is_held(tmp_path, "git stash; " + piece * 200_000, before_command="git stash")


def test_commands_in_backticks_count_against_that_limit():
    assert len(shell.parse(f"`{'a;' * 5000}`" * 20)) < 20_000
