"""Our cost and speed beside the peers'. Run `python -m benchmarks`; see docs/benchmarks.md."""
