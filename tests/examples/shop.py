#!/usr/bin/python3
"""A shop whose unpaid orders expire, through tickbox. shop.ini is the scheduler's side.

    POST /orders             places an order, and answers with its number
    POST /orders/N/pay       pays it
    POST /orders/N/expire    is called by the job expire-order, with SHOP_TOKEN

It needs psycopg2, and the variables SHOP_DATABASE and SHOP_TOKEN. SHOP_PORT and SHOP_PAY_WITHIN
are optional.
"""

import hmac
import os
import re
from collections.abc import Callable
from contextlib import closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg2
from psycopg2.extensions import cursor

DATABASE = os.environ["SHOP_DATABASE"]
AUTHORIZATION = "Bearer " + os.environ["SHOP_TOKEN"]
PORT = int(os.environ.get("SHOP_PORT", "8000"))
PAY_WITHIN = os.environ.get("SHOP_PAY_WITHIN", "30 minutes")

Answer = tuple[HTTPStatus, str]


def place(sql: cursor) -> Answer:
    sql.execute("INSERT INTO orders DEFAULT VALUES RETURNING id::text")
    (order,) = sql.fetchone()
    sql.execute("SELECT tickbox.submit('expire-order', %s, now() + %s::interval)",
                (order, PAY_WITHIN))
    return HTTPStatus.CREATED, order


def pay(sql: cursor, order: str) -> Answer:
    sql.execute("UPDATE orders SET state = 'paid' WHERE id = %s AND state = 'unpaid'", (order,))
    if sql.rowcount == 0:
        return HTTPStatus.CONFLICT, "there is no such unpaid order"
    sql.execute("SELECT tickbox.cancel('expire-order', %s)", (order,))
    return HTTPStatus.OK, "paid"


def expire(sql: cursor, order: str) -> Answer:
    """The call may come twice, or just as the order is paid, so the order's state decides."""
    sql.execute("UPDATE orders SET state = 'expired' WHERE id = %s AND state = 'unpaid'", (order,))
    return HTTPStatus.OK, "expired" if sql.rowcount else "nothing to do"


def in_transaction(action: Callable[..., Answer], *arguments: str) -> Answer:
    with closing(psycopg2.connect(DATABASE)) as connection, connection, connection.cursor() as sql:
        return action(sql, *arguments)


class Handler(BaseHTTPRequestHandler):
    def route(self) -> Answer:
        if self.path == "/orders":
            return in_transaction(place)

        match = re.fullmatch(r"/orders/([0-9]{1,18})/(pay|expire)", self.path)
        if not match:
            return HTTPStatus.NOT_FOUND, "there is no such page"
        if match[2] == "pay":
            return in_transaction(pay, match[1])

        given = self.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(), AUTHORIZATION.encode()):
            return HTTPStatus.FORBIDDEN, "only the scheduler expires orders"
        return in_transaction(expire, match[1])

    def do_POST(self) -> None:
        # The body is not needed, but closing with unread input could lose the answer.
        length = self.headers.get("Content-Length", "")
        self.rfile.read(int(length) if re.fullmatch("[0-9]{1,6}", length) else 0)

        try:
            status, text = self.route()
        except psycopg2.Error as error:
            self.log_error("%s", error)
            status, text = HTTPStatus.SERVICE_UNAVAILABLE, "try again later"

        body = f"{text}\n".encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    with closing(psycopg2.connect(DATABASE)) as connection, connection, connection.cursor() as sql:
        sql.execute("""CREATE TABLE IF NOT EXISTS orders (
                           id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                           state text NOT NULL DEFAULT 'unpaid')""")

    with ThreadingHTTPServer(("127.0.0.1", PORT), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
