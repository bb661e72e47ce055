"""Runs scoring plans on a model, with concurrency, retries, a budget and the store."""
