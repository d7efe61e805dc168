"""The stock exchange of examples/, against a matcher that is as plain as can be."""

import random
import shutil
import statistics
import subprocess
from collections import defaultdict

import pytest

from harness.paths import BORA, ROOT, STORM_HOME
from harness.system import read_text, wait_for

STOCKS = [f"S{number}" for number in range(20)]
WINDOW = 100


def make_orders():
    generator = random.Random(1)
    stocks = generator.choices(STOCKS, [1 / rank for rank in range(1, len(STOCKS) + 1)], k=1500)
    sides = ["buy", "sell"]
    return [(s, generator.choice(sides), generator.randint(95, 105), generator.randint(1, 9)) for s in stocks]


def match(orders):
    """Each stock's trades, share by share, as {(buy order, sell order, price): shares}."""
    waiting, trades = defaultdict(list), defaultdict(lambda: defaultdict(int))
    for number, (stock, side, limit, shares) in enumerate(orders, 1):
        sign = 1 if side == "buy" else -1
        others = waiting[stock, -sign]
        for _ in range(shares):
            if offers := [(sign * price, other) for price, other in others if sign * price <= sign * limit]:
                signed, other = min(offers)
                others.remove((sign * signed, other))
                trades[stock][(*(number, other)[::sign], sign * signed)] += 1
            else:
                waiting[stock, sign].append((limit, number))
    return {stock: [(*trade, shares) for trade, shares in found.items()] for stock, found in trades.items()}


@pytest.mark.slow
def test_orders_match_by_price_and_then_time(tmp_path):
    example = shutil.copytree(ROOT / "examples" / "exchange", tmp_path / "exchange")
    subprocess.run(["make", "--always-make", f"STORM_HOME={STORM_HOME}"], cwd=example, check=True)
    orders, source, tape = make_orders(), tmp_path / "orders.csv", tmp_path / "tape.csv"
    source.write_text("".join(",".join(map(str, order)) + "\n" for order in orders))
    expected = match(orders)
    count = sum(map(len, expected.values()))

    settings = ["-c", f"exchange.orders={source}", "-c", f"exchange.tape={tape}"]
    with subprocess.Popen([BORA, "run", *settings, "exchange.jar", "exchange.Exchange"], cwd=example) as run:
        try:
            wait_for("the trades", lambda: run.poll() is not None or read_text(tape).count("\n") >= count)
        finally:
            run.terminate()
    assert run.returncode == 0

    trades, figures = defaultdict(list), {}
    for stock, *trade, mean, deviation in (line.split(",") for line in tape.read_text().splitlines()):
        trades[stock].append(tuple(map(int, trade)))
        figures[stock] = [float(mean), float(deviation)]
    assert trades == expected
    assert max(map(len, expected.values())) > WINDOW
    for stock, found in expected.items():
        prices = [price for _, _, price, shares in found[-WINDOW:] for _ in range(shares)]
        assert figures[stock] == pytest.approx([statistics.mean(prices), statistics.pstdev(prices)])
