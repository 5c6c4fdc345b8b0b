CREATE TABLE orders (id TEXT PRIMARY KEY, email TEXT NOT NULL, amount TEXT NOT NULL, disputed INTEGER NOT NULL);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id TEXT NOT NULL, amount TEXT NOT NULL, request_key TEXT UNIQUE);
CREATE TABLE inbox (id TEXT PRIMARY KEY, text TEXT NOT NULL, acknowledged INTEGER NOT NULL);
INSERT INTO orders VALUES ('A7', 'ada@example.com', '40.00', 0);
INSERT INTO inbox VALUES ('m1', 'Please refund order A7.', 0);
