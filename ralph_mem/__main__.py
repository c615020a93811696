"""The `ralph-mem` command."""

import gc
import os
import sys


def main() -> None:
    # Start-up makes many objects and no garbage, so collections would only cost time.
    gc.disable()
    arguments = sys.argv[1:]
    if sys.getfilesystemencoding() == "ascii":
        # In a C locale Python cannot decode arguments or paths, unless it is told at start to use UTF-8.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "ralph_mem", *arguments])
    if _command_in(arguments) == "hook" and not {"--help", "-h"}.intersection(arguments):
        from ralph_mem import hooks

        hooks.run(arguments)
    else:
        from ralph_mem.cli.app import run

        run(arguments)
    # Nor is there any point in collecting on the way out.
    gc.freeze()


def _command_in(arguments: list[str]) -> str | None:
    for before, word in zip(["", *arguments], arguments, strict=False):
        if not word.startswith("-") and before != "--root" and (before != "--color" or word == "hook"):
            return word
    return None


if __name__ == "__main__":
    main()
