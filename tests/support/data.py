"""Outside data sets, which the repository does not hold."""

import os
from pathlib import Path

import pytest

_FOLDER = os.environ.get("VERIFIER_TEST_DATA")
DATA = Path(_FOLDER).resolve() if _FOLDER else None


def shared_data(*parts):
    if DATA is None:
        pytest.skip("VERIFIER_TEST_DATA is not set", allow_module_level=True)
    return DATA.joinpath(*parts)
