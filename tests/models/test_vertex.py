"""Vertex with a project and a service account, whose token comes from a loopback server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from pytest_verifier.errors import ModelUnavailable
from pytest_verifier.models.base import ModelSpec
from pytest_verifier.models.registry import create_model
from tests.support.services import VALUE, Vertex, ask, error

pytestmark = pytest.mark.filterwarnings("ignore:The load_credentials_from_file method")

TOKEN = "ya29.a0-access-token-of-the-service-account"


class TokenEndpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": TOKEN, "expires_in": 3600}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def account(tmp_path):
    key = rsa.generate_private_key(65537, 1024).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with HTTPServer(("127.0.0.1", 0), TokenEndpoint) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        info = {
            "type": "service_account",
            "project_id": "shop",
            "client_email": "ci@shop.test",
            "private_key": key.decode(),
            "token_uri": f"http://127.0.0.1:{server.server_port}/token",
        }
        (tmp_path / "account.json").write_text(json.dumps(info))
        yield tmp_path / "account.json"
        server.shutdown()


def model_for(service, account):
    environ = {
        "GOOGLE_GENAI_USE_VERTEXAI": "True",
        "GOOGLE_CLOUD_PROJECT": "shop",
        "GOOGLE_CLOUD_LOCATION": "europe-west4",
        "GOOGLE_APPLICATION_CREDENTIALS": str(account),
        "GOOGLE_VERTEX_BASE_URL": service.url,
    }
    return create_model(ModelSpec("gemini", service.name, environ=environ))


def test_a_service_account_signs_in_and_its_token_is_not_shown(account, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "foreign")
    route = Vertex.route.replace("/publishers", "/projects/shop/locations/europe-west4/publishers")
    with Vertex(error(403, f"{TOKEN} may not."), route=route, key_variable=None) as service:
        with pytest.raises(ModelUnavailable, match=r"\[key\] may not.*Google credentials"):
            ask(model_for(service, account))
        assert ask(model_for(service, account)).samples[0][0].value == pytest.approx(VALUE)
    assert service.received[-1].headers["authorization"] == f"Bearer {TOKEN}"
    assert "foreign" not in str(service.received)


def test_a_missing_credentials_file_is_explained(tmp_path):
    with Vertex() as service, pytest.raises(ModelUnavailable, match=r"gone\.json.*gcloud auth"):
        ask(model_for(service, tmp_path / "gone.json"))
