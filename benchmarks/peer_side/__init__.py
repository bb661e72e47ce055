"""The code that runs in the peers' environment."""
