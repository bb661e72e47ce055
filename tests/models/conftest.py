import ssl

import pytest


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """Nothing here uses TLS, and loading a bundle for each client is most of a test's time."""
    for loader in ("load_verify_locations", "set_default_verify_paths"):
        monkeypatch.setattr(ssl.SSLContext, loader, lambda *arguments, **options: None)
