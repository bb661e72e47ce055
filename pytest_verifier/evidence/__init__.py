"""Any input becomes a Transcript, and then the text that a model sees."""
