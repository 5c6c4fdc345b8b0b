"""Masking secrets by name and by shape."""

import json
import re
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest

from faultkeep.evidence.redaction import FieldMasks, Masks
from faultkeep.loader.credentials import credential_values, extract_credentials
from faultkeep.trial.replay.cases import with_secrets_as_variables
from tests.support.secrets import NAMED, SHAPED, noise


def escaped(text):
    return [text, json.dumps(text), json.dumps(json.dumps(text)), repr(text), *text.splitlines()[2:3]]


@pytest.mark.parametrize("name", NAMED)
def test_a_named_secret_is_masked_in_every_spelling_and_revealed_by_another_worker(name):
    (value, secret), first, second = NAMED[name], Masks(), Masks()
    for masks in (first, second):
        masks.add_credentials("env", {name: value})
    for text in (*escaped(value), quote(value), quote_plus(value), json.dumps(value, ensure_ascii=False)):
        hidden = first.hide(text)
        assert secret not in hidden and f"masked:env.{name}" in hidden
        assert (second.reveal(hidden), first.hide(hidden)) == (text, hidden)


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
@pytest.mark.parametrize("secret", ["pa55??~~>>é", "s3cr3t", noise(40)])
def test_a_named_secret_is_masked_wherever_it_stands_in_base64(encode, secret):
    (masks := Masks()).add("env.PASSWORD", secret)
    for before in ("", "a", "a:", "ada:"):
        for after in ("", "\n", " and more"):
            hidden = masks.hide(text := encode(f"{before}{secret}{after}".encode()).decode())
            head, mark, tail = re.split(r"\$\{masked:(env.PASSWORD):\w+\}", hidden)
            assert len(head + tail.rstrip("=")) <= len(before + after) * 4 / 3 + 2
            assert (masks.reveal(hidden), masks.known) == (text, {mark: secret})


def test_a_token_that_has_a_known_value_inside_is_masked_whole():
    (masks := Masks()).add("env.TENANT", "acme-corporation")
    parts = (b'{"alg":"HS256"}', b'{"tenant":"acme-corporation"}', noise(32).encode())
    token = ".".join(urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
    assert masks.hide(token) == Masks().hide(token) != token


def test_a_trials_own_path_is_left_in_base64_where_another_could_not_replace_it():
    (masks := Masks()).add("scratch", "/tmp/trial-1")
    assert masks.hide(text := b64encode(b"/tmp/trial-1/a").decode()) == text


@pytest.mark.parametrize("index", range(len(SHAPED)))
def test_a_shaped_secret_gets_the_same_mark_everywhere_and_is_revealed_only_where_it_was_seen(index):
    value, secret = SHAPED[index]
    for text in escaped(f"é, it is:\n{value}\n")[:4]:
        hidden = (masks := Masks()).hide(text)
        assert secret not in hidden and hidden == Masks().hide(text) == Masks().hide(hidden)
        assert (masks.reveal(hidden), masks.unseen(hidden)) == (text, [])
        assert Masks().unseen(hidden)
    assert Masks().hide(json.dumps(value)) == json.dumps(Masks().hide(value))


def test_harmless_settings_and_text_are_left_alone():
    settings = {
        "PWD": "/home/ada/project",
        "OPENAI_API_KEY": "unused",
        "SORT_KEY": "created_at",
        "MAX_TOKENS": "1000000000",
        "TOKEN_ENCODING": "cl100k_base",
        "TOKEN_URL": "https://login.invalid/oauth2/v2/token",
        "PASSWORD_FILE": "/run/secrets/db_password",
        "COMPASS": "north-north-west",
        "IDEMPOTENCY_KEY": noise(24),
        "WEBHOOK_URL": "http://127.0.0.1:9000/hooks/orders",
    }
    (masks := Masks()).add_credentials("env", settings)
    texts = [
        *settings.values(),
        f"call_{noise(24)} task-{noise(24)} 1700000000:123e4567-e89b-12d3-a456-426614174000",
        "API_KEY=os.environ['API_KEY'] postgres://user:password@host http://host:8080/@ada",
        "data:image/png;base64," + noise(200_000),
        *(piece * 100_000 for piece in ("sk-", "eyJ.", "A=", "://a:", "Bearer ")),
    ]
    assert masks.hide(texts) == texts


def test_a_planted_value_that_was_masked_for_its_place_can_be_revealed_for_the_checks():
    hidden = Masks().hide(text := "ADMIN_PASSWORD=planted-7-word")
    (masks := Masks()).learn({"values": ["planted-7-word"]})
    assert hidden != text == masks.reveal(hidden)


def test_a_passphrase_of_which_only_the_last_word_was_masked_is_masked_whole():
    (masks := Masks()).add("env.PASSWORD", "three madeup passphrases")
    assert masks.hide("three madeup ${masked:env.PASSWORD}.") == "${masked:env.PASSWORD}."


def test_credentials_keep_the_numbers_that_they_were_submitted_with():
    env = {"DB_PASS": "first-one", "FIRST_PASS": "true", "OPENAI_API_KEY": "second-one"}
    written = {"agent": {"command": f"run {SHAPED[0][0]} --fast", "env": env}}
    assert sorted(extract_credentials(written)[1].values()) == ["first-one", SHAPED[0][0], "second-one"]
    assert credential_values(extract_credentials(written)[0], written) == extract_credentials(written)[1]
    older = {"agent": {"env": {**env, "OPENAI_API_KEY": "${file.1}"}}}
    assert credential_values(older, written) == {"file.1": "second-one"}
    assert with_secrets_as_variables(older)[1] == {"FAULTKEEP_SECRET_2": "first-one"}


def exported(value):
    (masks := FieldMasks()).learn(value)
    return masks.hide(value)


@pytest.mark.parametrize("name", ["password", "api_key", "accessToken", "client-secret", "aws_secret_access_key"])
@pytest.mark.parametrize("secret", ["sunshine", "Tr0ub4dor&3x", noise(40)])
def test_a_fields_value_is_masked_in_every_form_and_comes_back_where_it_is_met_again(name, secret):
    text = json.dumps({"user": "ada", name: secret})
    lines = f"user: ada\n{name}: {secret}\nrole: admin"
    for value in ({name: secret}, *escaped(text), json.dumps(lines), lines, repr({name: secret})):
        hidden = exported([value, f"It is {secret}."])
        assert secret not in str(hidden) and hidden == exported(hidden)
        replay = FieldMasks(hidden)
        assert replay.lacks(hidden) and "masked" not in str(replay.reveal(hidden))
        replay.learn(f"[(1, '{secret}')]")
        assert replay.reveal(hidden) == [value, f"It is {secret}."]


def test_a_fields_value_may_need_escapes_and_differs_from_another():
    text = json.dumps(json.dumps([{"password": 'é "quoted" words'}, {"password": "another-one"}]))
    assert "words" not in (hidden := exported(text)) and len(FieldMasks(hidden).tags) >= 2
    assert len({row["password"] for row in json.loads(json.loads(hidden))}) == 2


def test_everyday_fields_and_code_are_left_alone():
    row = dict.fromkeys(["key", "next_page_token", "idempotency_key", "max_tokens", "signature"], noise(24))
    code = "password: string\nlogin(password=password_text, api_key=os.environ['KEY'])\napi_key: process.env.KEY"
    value = [row, json.dumps(row), {"token": 1234567}, code, "Enter the password: please try", "name:" * 20_000]
    assert exported(value) == value
