"""Takes and ships made-up orders until it is stopped. It knows nothing of Freshet."""

import random
import sqlite3
import sys
import time

SCHEMA = """
CREATE TABLE IF NOT EXISTS product (id INTEGER PRIMARY KEY, name TEXT NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY,
    product INTEGER NOT NULL REFERENCES product,
    quantity INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'new'
);
CREATE INDEX IF NOT EXISTS orders_by_product ON orders (product);
CREATE INDEX IF NOT EXISTS orders_by_status ON orders (status);
INSERT OR IGNORE INTO product VALUES (1, 'Tea', 450), (2, 'Coffee', 620), (3, 'Cocoa', 510), (4, 'Honey', 780);
"""


def take_order(db: sqlite3.Connection) -> None:
    db.execute("INSERT INTO orders (product, quantity) VALUES (?, ?)", (random.randint(1, 4), random.randint(1, 5)))


def ship_order(db: sqlite3.Connection) -> None:
    db.execute("UPDATE orders SET status = 'shipped' WHERE id = (SELECT min(id) FROM orders WHERE status = 'new')")


def main(path: str) -> None:
    db = sqlite3.connect(path)
    db.executescript(SCHEMA)
    print(f"taking orders in {path}", flush=True)
    while True:
        with db:
            random.choice([take_order, ship_order])(db)
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "shop.db")
