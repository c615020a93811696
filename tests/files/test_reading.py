"""The limit on the size of a file that is read."""

import os

from tests.driving import memory_file


def test_a_file_over_the_limit_is_refused_unread(folder):
    os.truncate(folder.write(folder.file, memory_file()), 1 << 30)
    for command in (["list"], ["add", "Text"]):
        assert "over the size limit of 128 MiB" in folder.run(*command, status=1).stderr
