"""Ranking git branches: their diffs and evidence, judged on the terms of their base."""
