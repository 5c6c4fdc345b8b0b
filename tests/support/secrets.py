"""Made-up secrets. They are assembled here, so that no scanner flags the repository."""

import random
import string

_CHANCE = random.Random(7)


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(_CHANCE.choices(letters, k=length))


def pem(*lines):
    return "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *lines, "-----END RSA " + "PRIVATE KEY-----"])


def within(text, letters=string.ascii_letters + string.digits, length=24):
    """`text` with a secret at its `{}`, and that secret."""
    return text.format(secret := noise(length, letters)), secret


# Each is a value, and the part of it that must not show.
NAMED = {
    "DB_PASS": ("hunter22", "hunter22"),
    "PGPASSWORD": within("{}", length=10),
    "SECRET_KEY_BASE": within("{}", "0123456789abcdef", 64),
    "AZURE_DEVOPS_PAT": within("{}"),
    "SMTP_PASSWORD": within('{} with "four" wörds', string.ascii_lowercase, 8),
    "APP_PRIVATE_KEY": within(pem(noise(64), "{}", noise(20)), length=64),
    "clientSecret": within("{}/+&="),
    "stripe_api_key_2": within("{}"),
    "TOKEN_FOR_BILLING": within("a1b2{}"),
    "SENTRY_DSN": within("https://{}@errors.invalid/1"),
    "DATABASE_URL": within("postgresql+psycopg://app:{}%40@db.invalid/shop"),
    "ORDERS_DSN": within("host=db.invalid user=app password='{} two'"),
    "SQL_CONNECTION_STRING": within("Server=db.invalid;Uid=app;Pwd={};"),
    "MYSQL_DSN": within("app:{}@tcp(db.invalid)/shop"),
    "ALERT_WEBHOOK_URL": within("https://chat.invalid/hooks/{}"),
}
SHAPED = [
    within("gh" + "p_{}", length=36),
    within("github_" + "pat_{}", length=82),
    within("gl" + "pat-{}", length=20),
    within("AK" + "IA{}", string.ascii_uppercase, 16),
    within("sk_" + "live_{}", length=99),
    within("xo" + "xb-1234567890-1234567890123-{}"),
    within("https://hooks." + "slack.com/services/T0A1/B0A1/{}"),
    within("sk-" + "ant-api03-{}", length=95),
    within("sk-" + "proj-{}", length=120),
    within("AI" + "za{}", length=35),
    within("h" + "f_{}", length=34),
    within("S" + "G." + noise(22) + ".{}", length=43),
    within("ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0.{}", length=43),
    within(pem(noise(64), "{}"), length=64),
    within("redis://:{}@cache.invalid"),
    within("Authorization: Bearer 7{}"),
    within('AWS_SECRET_ACCESS_KEY="7{}"', length=39),
]
