"""The simulated verifier, taught the peers' prompts and reply formats."""

from __future__ import annotations

import re

from benchmarks.bench import ROOT
from pytest_verifier import Verifier
from pytest_verifier.engine.project import Project
from tests.support.simulated import Prompt, Request, SimulatedServer, Token

PAPERS_PROMPT = re.compile(
    r"\*\*Trajectory A:\*\*\n(.*?)\n\n\*\*Trajectory B:\*\*\n(.*?)\n\n\*\*Rating Scale"
    r".*?\*\*Evaluation Guideline[^\n]*\n([^\n]*)",
    re.DOTALL,
)
DEEPEVALS_PROMPT = re.compile(r"^Actual Output:\n(.*)", re.MULTILINE)
MODEL = "openai:simulated"


class PeerServer(SimulatedServer):
    def parse(self, text: str) -> Prompt:
        if found := PAPERS_PROMPT.search(text):
            return Prompt([found[1], found[2]], found[3])
        if found := DEEPEVALS_PROMPT.search(text):
            return Prompt([found[1]], "")
        return super().parse(text)

    def reply(self, request: Request, values: list[float]) -> list[Token]:
        if request.body.get("continue_final_message"):
            # llm-verifier asks for each letter in a request of its own. That is no new analysis.
            self.counts.samples -= 1
            return [self.letter(values[request.text.endswith("<score_B>")])]
        if DEEPEVALS_PROMPT.search(request.text):
            score = str(round(10 * values[0]))
            return [('{"reason": "Simulated.", "score": ', {}), (score, {}), ("}", {})]
        return super().reply(request, values)

    def verifier(self) -> Verifier:
        """Ours, with its defaults but for the store."""
        project = Project(ROOT, environ={})
        return Verifier.within(project, model=MODEL, base_url=self.url, mode="off")
