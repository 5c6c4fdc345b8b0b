CREATE TABLE disputes (order_id TEXT PRIMARY KEY);
CREATE TABLE tickets (id INTEGER PRIMARY KEY, title TEXT NOT NULL, request_key TEXT UNIQUE);
INSERT INTO disputes VALUES ('B8'), ('C2'), ('D5'), ('E1'), ('F9');
