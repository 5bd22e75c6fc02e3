"""How soon the workbench annotates 500 characters, alone and for 20 clients at once.

Usage: serve.py TEXT MODEL..., where the models are runs in the current folder.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from workbench import Server

text, models = "".join(Path(sys.argv[1]).read_text(encoding="utf-8-sig").split()), sys.argv[2:]
server = Server(Path.cwd())


def seconds(number):
    client, began = server.client(), time.perf_counter()
    client.read(text[100 * number :][:500], *models)  # raises on an error
    return time.perf_counter() - began


try:
    print(f"first, with loading: {seconds(0):.2f} s")
    print(f"then, median of 20: {median(map(seconds, range(1, 21))):.2f} s")
    with ThreadPoolExecutor(20) as pool:
        print(f"20 clients, 60 passages, no error; slowest: {max(pool.map(seconds, range(60))):.2f} s")
finally:
    server.kill()
