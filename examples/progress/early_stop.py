"""Stop a run that goes round in circles. Set VERIFIER_MODEL, then run this file."""

from pytest_verifier import Verifier

PATIENCE = 3


def stuck_agent():
    for attempt in range(1, 21):
        yield f"Attempt {attempt}\n$ pytest -q\nFAILED tests/test_dates.py::test_short\n1 failed"


with Verifier() as verifier:
    tracker = verifier.tracker("Make tests/test_dates.py pass.", repeats=2)
    for number, step in enumerate(stuck_agent(), 1):
        print(f"step {number}: {tracker.update(step):.2f}")
        stall = tracker.progress.longest_stall
        if stall and stall.steps >= PATIENCE:
            print(f"Stopped: no gain since step {stall.from_step}.")
            break
