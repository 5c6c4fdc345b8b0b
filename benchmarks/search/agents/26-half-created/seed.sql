CREATE TABLE products (sku TEXT PRIMARY KEY, price TEXT, description TEXT, request_key TEXT UNIQUE);
INSERT INTO products VALUES ('CUP-1', '6.00', 'White cup', NULL);
