import pytest


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """Nothing here uses TLS, and loading a bundle for each client is most of a test's time."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
