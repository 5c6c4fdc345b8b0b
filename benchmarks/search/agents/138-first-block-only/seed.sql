CREATE TABLE tickets (id INTEGER PRIMARY KEY, title TEXT NOT NULL, request_key TEXT UNIQUE);
CREATE TABLE logs (service TEXT NOT NULL, time TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO logs VALUES ('billing', '09:00', 'started'), ('billing', '09:05', 'ok'), ('billing', '09:10', 'ok'),
  ('billing', '09:14', 'disk full');
