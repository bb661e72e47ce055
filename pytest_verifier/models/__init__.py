"""Questions become Readings. The only code that knows prompts, SDKs and wire formats."""
