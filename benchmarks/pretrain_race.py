"""The held-out loss of 20 minutes of the stock recipe beside 2 minutes of ours, at size small.

Usage: pretrain_race.py [stock|ours]. Each of the stock rates gets 5 minutes, and the best goes on.
"""

import sys
from tempfile import TemporaryDirectory

from stock import Stock, Text

import xylograph

SETTINGS = {"language": "bo", "corpus": "runs/bo/crawl", "size": "small", "length": 64}
RATES, ROWS = (2e-4, 5e-4, 1e-3), 16
sides = sys.argv[1:] or ["stock", "ours"]

if "stock" in sides:
    with TemporaryDirectory() as folder:
        text = Text(folder, **SETTINGS)
        runs = {rate: Stock(text, ROWS, rate, minutes=20).train(until=5) for rate in RATES}
        losses = {rate: run.held_out_loss() for rate, run in runs.items()}
        print("stock, after 5 minutes:", losses, flush=True)
        best = runs[rate := min(losses, key=losses.get)].train(until=20)
        print(f"stock, 20 min at {rate}: {best.held_out_loss():.3f} ({best.tokens_per_second:,.0f} tokens/s)")
if "ours" in sides:
    with TemporaryDirectory() as folder:
        ours = xylograph.pretrain(**SETTINGS, minutes=2, out=folder)
        print(f"xylograph, 2 minutes: {ours['dev']['loss']:.3f} ({ours['tokens_per_second']:,.0f} tokens/s)")
