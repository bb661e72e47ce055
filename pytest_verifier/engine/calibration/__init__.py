"""Calibrating a verifier: reading labelled outputs, and having them scored."""
