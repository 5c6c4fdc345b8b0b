CREATE TABLE bookings (
    id INTEGER PRIMARY KEY,
    guest TEXT NOT NULL,
    room INTEGER NOT NULL,
    idempotency_key TEXT UNIQUE,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
