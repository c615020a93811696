"""The `ralph-mem` command."""

import gc
import os
import sys


def main() -> None:
    # Start-up makes many objects and no garbage, so collections would only cost time.
    gc.disable()
    arguments = sys.argv[1:]
    if _is_installed_hook(arguments):
        from ralph_mem import hook

        hook.run(arguments[1], is_user_wide="--user" in arguments, is_plugin="--plugin" in arguments)
    else:
        from ralph_mem.cli.app import run

        run(arguments)
    # The output is flushed and every write is done, so taking the interpreter apart would only cost time.
    os._exit(0)


def _is_installed_hook(arguments: list[str]) -> bool:
    """Whether these are the words of `setup` or the plugin, `hook AGENT [--user|--plugin]`. They skip click."""
    if len(arguments) < 2 or arguments[0] != "hook" or arguments[1].startswith("-"):
        return False
    return arguments[2:] in ([], ["--user"], ["--plugin"])


if __name__ == "__main__":
    main()
