import json
import random
import string
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.evidence.fitting import fit
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.secret_shapes import MASK
from pytest_verifier.evidence.transcript import Step, ToolCall, Transcript

# Put together here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4" * 5
KEYS = [
    *(start + BODY for start in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "ghs_", "AIza")),
    *(start + BODY for start in ("github_pat_", "hf_", "xoxb-", "sk_live_", "glpat-", "npm_")),
    *(start + BODY for start in ("nvapi-", "tvly-", "lsv2_pt_", "dckr_pat_")),
    "AKIA" + "A1B2" * 4,
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
]
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
PEM = f"{BEGIN}\n{BODY}\n{BODY}\nAb==\n{END}"
ALPHANUMERIC = string.digits + string.ascii_letters
mask = Masker({}).text


@pytest.mark.parametrize("key", [*KEYS, PEM])
def test_a_known_shape_is_masked_wherever_it_stands(key):
    for before in ("", "key=", '"', "line\\n", "\x1b[32m", "%20", "密钥"):
        assert mask(f"{before}{key}, next") == f"{before}{MASK}, next"
    assert mask(json.dumps([key])) == f'["{MASK}"]'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:p@ss@db/x", "postgres://app:#@db/x"),
        ("redis://:pw@cache:6379", "redis://:#@cache:6379"),
        (f"https://{BODY}@git.invalid/a", "https://#@git.invalid/a"),
        (f"/v1?a=1&api_key={BODY}&b=2", "/v1?a=1&api_key=#&b=2"),
        (f"Authorization: Bearer {BODY}", "Authorization: Bearer #"),
        ("Authorization: Basic YWRhOnB3ZA==", "Authorization: Basic #"),
        (f"AWS_SECRET_ACCESS_KEY={BODY}\nHOME=/root", "AWS_SECRET_ACCESS_KEY=#\nHOME=/root"),
        (f'{{"api_key": "{BODY}"}}', '{"api_key": "#"}'),
        ("smtp://ada@corp.test:tr0ub4dor@mail", "smtp://ada@corp.test:#@mail"),
        (f"Authorization: token {BODY}", "Authorization: token #"),
        (f"X-Api-Key: {BODY}.", "X-Api-Key: #."),
        (f"'clientSecret' => '{BODY}'", "'clientSecret' => '#'"),
        (f'"SessionToken": "{BODY}"', '"SessionToken": "#"'),
        (f'API_KEY: str  = "{BODY}.{BODY}"', 'API_KEY: str  = "#"'),
        ('password: "Tr0ub!4dor&2024"', 'password: "#"'),
        ("DB_PASSWORD=blue_horse_2024", "DB_PASSWORD=#"),
        ("Bearer my-secret-token-123", "Bearer #"),
        ("password: hunter2hunter2", "password: #"),
        (f"1\t{BEGIN}\n2\t{BODY}\n3\t{END}\n4\tnext", "1\t#\n4\tnext"),
        (f"{BEGIN}\n{BODY}\nThe tests failed.", "#\nThe tests failed."),
    ],
)
def test_credentials_are_masked_and_their_surroundings_kept(text, expected):
    assert mask(text) == expected.replace("#", MASK)


@pytest.mark.parametrize(
    "text",
    [
        "task-0123456789-0123456789-0123 and sk-learn-is-a-library-for-models",
        "ssh://git@host:22/a http://localhost:8000?to=ada@example.com",
        "postgres://app:${PASSWORD}@db",
        'API_KEY = os.environ["API_KEY"]; password = hash_password_v2(raw)',
        "self.password = hashed_password_v2; f(api_key=settings.s3_api_key, secret=oauth2Secret)",
        "API_KEY=YOUR_API_KEY_HERE_123 sk-your-api-key-goes-here-1234 Bearer your_oauth2_token",
        'login(password="wrongpassword123")',
        "DB_PASSWORD: /run/secrets/db_password1",
        "pg://user:password@db pg://postgres:postgres@db pg://u:$pw@db pg://u:#{pw}@db",
        "docker://node:18@sha256:3f2a /cache?key=user-profile-123",
        "def rk_test_case_for_runge_kutta(): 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",
        f'{{"cache_key": "{BODY}", "next_page_token": "{BODY}"}}',
        "commit 3f2a9c1e7b5d2486f0a13f2a9c1e7b5d2486f0a1",
        f'pem.replace("{BEGIN}", "").replace("{END}", "")',
        f"{BEGIN}\nThe tests failed, and this may not be hidden.\n{END}",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_a_secret_variable_is_masked_in_every_spelling():
    secret = 'pä"ss/w\\rd 42'
    masker = Masker({"db_password": secret + "\n"})
    once = json.dumps(secret)[1:-1]
    for spelling in (secret, once, json.dumps(once)[1:-1], quote(secret, safe="")):
        assert masker.text(f"({spelling})") == f"({MASK})"
    assert masker.transcript(read({"a": secret})).final == f'{{"a": "{MASK}"}}'


def test_the_password_in_a_variables_url_is_masked_by_itself():
    assert Masker({"DATABASE_URL": "mysql://app:tr0ub4dor@db"}).text("-p tr0ub4dor") == f"-p {MASK}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("USE_AUTH", "false"),
        ("API_KEY", "not-needed"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("TOKEN_LIFETIME", "86400000"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace"),
        ("SORT_KEY", "created_at"),
        ("COOKIE_DOMAIN", "example.com"),
        ("WEBHOOK_EVENT", "pull_request"),
        ("RABBITMQ_PASSWORD", "rabbitmq"),
        ("KEYBOARD", "dvorak-intl"),
        ("PWD", "/home/Ada/Work"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-XyZ/agent.1"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/Users/Ada/account.json"),
    ],
)
def test_ordinary_values_are_left_alone(name, value):
    assert Masker({name: value}).text(f"It is {value}.") == f"It is {value}."


def test_a_password_that_is_only_the_users_name_does_not_hide_that_name():
    assert Masker({"DB_URL": "pg://bookshop:bookshop@db"}).text("cd bookshop") == "cd bookshop"


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", ALPHANUMERIC[:36], ALPHANUMERIC + "_-"])
def test_a_generated_value_is_not_taken_for_a_variables_name(alphabet):
    rng = random.Random(0)
    values = ("".join(rng.choices(alphabet, k=23)) + "7" for _ in range(500))
    assert {mask(f"api_key = {value}") for value in values} == {f"api_key = {MASK}"}


def test_every_field_is_masked():
    key = KEYS[0]
    step = Step("user", key, (ToolCall(key, key, key),), shorter=(key,))
    assert repr(Masker({}).transcript(Transcript("run", (step,), key, (key,)))).count(MASK) == 7


def test_no_part_of_a_secret_is_left_at_a_cut():
    masked = Masker({}).transcript(read(f"{KEYS[0]} " * 500))
    assert BODY[:4] not in fit(read("t"), [masked], room=200).outputs[0].text


def test_paths_get_stable_names():
    base = Masker({}, {"/app": "<root>", "/": "<nothing>"})
    masker = base.with_aliases({"/app/tmp/t0": "<tmp_path>", "C:\\work": "<work>"})
    text = "/app/a.py /app/tmp/t0/b /apple example.com/app in /app. C:\\\\work\\\\c"
    expected = "<root>/a.py <tmp_path>/b /apple example.com/app in <root>. <work>\\\\c"
    assert masker.text(text) == expected
    assert base.text("/app/tmp/t0") == "<root>/tmp/t0"


PIECES = [
    *KEYS,
    BEGIN,
    END,
    BODY,
    MASK,
    "://",
    "@",
    "a",
    ":",
    " ",
    "\n",
    "?key=",
    "SECRET=",
    "/app",
]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_masking_twice_changes_nothing_more(text):
    masker = Masker({"MY_TOKEN": "tr0ub4dor", "A_SECRET": "masked secret"}, {"/app": "<root>"})
    assert masker.text(masker.text(text)) == masker.text(text)
