"""Score agent runs and LLM outputs in tests."""
