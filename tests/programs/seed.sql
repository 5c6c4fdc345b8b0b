CREATE TABLE bookings (id INTEGER PRIMARY KEY, guest TEXT, room INTEGER, idempotency_key TEXT UNIQUE, ref TEXT);
CREATE TABLE payments (id INTEGER PRIMARY KEY, payee TEXT, amount INTEGER);
