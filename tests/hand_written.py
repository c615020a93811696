"""The memory files in tests/cases, and the entries that each must give."""

import json

import pytest

from tests.driving import CASES

EXPECTED = json.loads((CASES / "expected.json").read_text())
each_case = pytest.mark.parametrize("name", EXPECTED)
