"""The embedded model: its questions, its weights and the runtime that answers."""
