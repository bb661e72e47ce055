import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "providers.md"


def test_the_documented_provider_works_from_a_conftest(pytester):
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    pytester.makeconftest(example)
    pytester.makepyfile(
        """
        import pytest

        @pytest.mark.parametrize("reply", ["Please hold.", "Wait."])
        def test_reply(verifier, reply):
            verifier.check(reply, task="Ask for patience.", criteria="Is polite")
        """
    )
    result = pytester.runpytest("-pno:asyncio", "--verifier-model=house:v2")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*The classifier gave 0.1*"])
