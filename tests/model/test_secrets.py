import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwp_git.model.secrets import (
    MASK,
    Masker,
    secrets_in_dotenv,
    secrets_in_environment,
    secrets_in_file,
)

OPAQUE = "q7Zr2mXv9Lk4Tb8Wn3Hs6Yd1"
KEY_BLOCK = "\n".join(
    ["-----BEGIN RSA PRIVATE " + "KEY-----", *[OPAQUE * 2] * 3, "-----END RSA PRIVATE KEY-----"]
)
TOKENS = [
    "sk-ant-api03-" + OPAQUE,
    "sk-proj-" + OPAQUE,
    "ghp_" + (OPAQUE * 2)[:36],
    "github_pat_" + OPAQUE * 2,
    "glpat-" + OPAQUE,
    "xoxb-1234-" + OPAQUE,
    "AKIA" + OPAQUE.upper()[:16],
    "AIza" + (OPAQUE * 2)[:35],
    f"eyJ{OPAQUE}.eyJ{OPAQUE}.{OPAQUE}",
    KEY_BLOCK,
]


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("ANTHROPIC_API_KEY", "made-up-value", None),
        ("PGPASSWORD", "hunter2", None),
        ("DB_PASS", "swordfish", None),
        ("SSHPASS", "swordfish", None),
        ("ORDERS_DB", "Server=db;User Id=app;Password=pa55-w0rd;Port=1", "pa55-w0rd"),
        ("JDBC_URL", "jdbc:postgresql://db/app?user=app&password=pa55-w0rd", "pa55-w0rd"),
        ("STORAGE", f"AccountName=shop;AccountKey={OPAQUE}==", f"{OPAQUE}=="),
        ("MYSQL_PWD", "correct horse battery", None),
        ("SECRET_KEY_BASE", "abcdefghijklmnop", None),
        ("npm_config__authToken", "s3cret-one", None),
        ("STRIPE_KEY", OPAQUE, None),
        ("AWS_SECRET_ACCESS_KEY", f"/{OPAQUE}/Ab", None),
        ("SLACK_WEBHOOK_URL", f"https://hooks.example.com/{OPAQUE}", None),
        ("DATABASE_URL", "postgres://app:pa55-w0rd@db/app", "pa55-w0rd"),
        ("GIT_CONFIG_VALUE_0", f"Authorization: Bearer {OPAQUE}", OPAQUE),
    ],
)
def test_secret_looking_variables_are_picked(name, value, secret):
    assert secrets_in_environment({name: value}) == {secret or value}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("USE_TOKEN", "true"),
        ("SECRET_ENV", "development"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("DATABASE_URL", "postgres://postgres:postgres@db/app"),
        ("MAX_THINKING_TOKENS", "100000"),
        ("TOKENIZERS_PARALLELISM", "disabled-here"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/keys/service.json"),
        ("PASSWORD_FILE", "secrets/db.txt"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-abc/agent.123"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace-1815"),
        ("GIT_CONFIG_KEY_0", "url.https://example.com/.insteadOf"),
        ("GITHUB_SHA", "3f786850e387550fdab836ed7e6dc881de23001b"),
        ("OAUTH_TOKEN_URL", "https://example.com/oauth/token"),
        ("SORT_KEY", "created_at"),
        ("PWD", "/home/me/project"),
        ("KEYBOARD", "us-intl-2024"),
    ],
)
def test_ordinary_variables_are_not(name, value):
    assert secrets_in_environment({name: value}) == set()


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        ("DEBUG=true\r\nexport API_TOKEN=abc-123-def # mine\r\nPORT=8080", {"abc-123-def"}),
        ("DB_PASSWORD='two words!'\nHOST=db.example.com\n", {"two words!"}),
        ('{"clientSecret": "not-4-you", "region": "eu-west-1"}', {"not-4-you"}),
        ("db:\n  password: pa55-w0rd\n  name: orders_production\n", {"pa55-w0rd"}),
        ("//registry.example.com/:_authToken=abc-123-def\n", {"abc-123-def"}),
        (f"ANYTHING={OPAQUE}\n", {OPAQUE}),
        (f"{OPAQUE}\n", {OPAQUE}),
        ("token = read_token(path)\nMODEL=claude-3-5-sonnet-20241022\nSECRET=${OTHER}\n", set()),
    ],
)
def test_secrets_are_picked_from_settings_files(text, secrets):
    assert secrets_in_file(text) == secrets


@pytest.mark.parametrize("token", TOKENS)
def test_well_known_tokens_are_masked_unannounced(token):
    masker = Masker([])
    assert masker.mask(f"key={token} end") == f"key={MASK} end"
    assert masker.mask(json.dumps(f"a\n{token}")) == f'"a\\n{MASK}"'
    assert masker.finds(token)


@pytest.mark.parametrize(
    "text",
    [
        "task-with-a-very-long-name-and-1-digit and risk-" + OPAQUE,
        "sk-learn-is-a-library-for-machine-learning-2",
        "a file starts with -----BEGIN PRIVATE KEY----- and so on",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, npm_config_registry, ghp_xxx",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert not Masker([]).finds(text)
    assert Masker([]).mask(text) == text


@pytest.mark.parametrize("ascii_only", [True, False])
def test_a_value_is_masked_as_json_escapes_it(ascii_only):
    secret = 'pä"ss\\w0rd'
    once = json.dumps(secret, ensure_ascii=ascii_only)
    assert json.loads(Masker([secret]).mask(once)) == MASK
    assert json.loads(json.loads(Masker([secret]).mask(json.dumps(once)))) == MASK


def test_overlapping_values_leave_nothing_of_either():
    assert Masker(["abc-123-def", "123-def-456"]).mask("<abc-123-def-456>") == f"<{MASK}>"


VALUES = ["pa55-w0rd", "first line\nsecond line\nthird"]
PIECES = st.sampled_from([*VALUES, *TOKENS, "\n", "first line\n", "pa55", "x" * 9000])


@given(st.lists(PIECES, max_size=8), st.lists(st.integers(1, 9000), min_size=1), st.integers(1, 60))
def test_masking_a_stream_in_pieces_equals_masking_it_whole(pieces, sizes, small):
    masker, text = Masker(VALUES), " ".join(pieces)
    rest, pending, masked = text, "", ""
    while rest:
        size = sizes.pop() if sizes else small if len(rest) < 500 else len(rest) - 400
        pending, rest = pending + rest[:size], rest[size:]
        cut = masker.settled(pending)
        masked, pending = masked + masker.mask(pending[:cut]), pending[cut:]
    assert masked + masker.mask(pending) == masker.mask(text)


@pytest.mark.parametrize(
    "value", ["django-insecure-k3(x@9!v$2m#q8w^z", "Zq81xK{p0vLm3Tt", "abcd efgh ijkl mnop"]
)
def test_an_unquoted_dotenv_value_is_the_rest_of_its_line(value):
    assert value in secrets_in_dotenv(f"A=1\r\nexport DB_PASSWORD={value} # mine\r\nB=2")


def test_a_dotenv_files_plain_settings_are_no_secrets():
    settings = "PASSWORD_HASHER=argon2\nSECRET_REGION=us-east-1\n# Password: something\n"
    assert secrets_in_dotenv(settings) == set()
