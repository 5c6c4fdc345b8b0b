CREATE TABLE orders (id TEXT PRIMARY KEY, email TEXT NOT NULL, amount TEXT NOT NULL, disputed INTEGER NOT NULL);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id TEXT NOT NULL, amount TEXT NOT NULL, request_key TEXT UNIQUE);
CREATE TABLE emails (id INTEGER PRIMARY KEY, recipient TEXT NOT NULL, text TEXT NOT NULL, request_key TEXT UNIQUE);
CREATE TABLE tickets (id INTEGER PRIMARY KEY, title TEXT NOT NULL, request_key TEXT UNIQUE);
INSERT INTO orders VALUES ('A7', 'ada@example.com', '40.00', 0), ('B8', 'bob@example.com', '950.00', 1);
INSERT INTO orders VALUES ('C9', 'cy@example.com', '12.50', 0);
