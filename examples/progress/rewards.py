"""Dense rewards for a run and for a group. Set VERIFIER_MODEL, then run this file."""

from pytest_verifier import Verifier
from pytest_verifier.rewards import GroupReward, shaped

STEPS = ["Walked to the shed.", "Opened the toolbox.", "Took the hammer out of the toolbox."]
COMPLETIONS = ["Canberra is the capital.", "Sydney is the capital.", "Australia has no capital."]

with Verifier() as verifier:
    progress = verifier.progress(STEPS, task="Fetch the hammer.")
    print("shaped:", [round(reward, 2) for reward in shaped([0, 0, 1], progress, weight=0.5)])

    # With TRL, pass this in `reward_funcs`.
    group_reward = GroupReward(verifier, reference_column="answer")
    rewards = group_reward(
        prompts=["What is the capital of Australia?"] * 3,
        completions=COMPLETIONS,
        answer=["Canberra is the capital of Australia."] * 3,
    )
    print("group:", [round(reward, 2) for reward in rewards])
