CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, note TEXT, amount REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
INSERT INTO orders SELECT i, i * 7919 % 5003, printf('note-%08x', i * 2654435761 % 4294967296), i % 997 / 10.0 FROM n;
CREATE INDEX by_note ON orders(note);
SELECT round(sum(total)) FROM (SELECT sum(amount) AS total FROM orders GROUP BY customer);
SELECT count(*) FROM orders a JOIN orders b ON b.id = a.customer WHERE a.note > b.note;
