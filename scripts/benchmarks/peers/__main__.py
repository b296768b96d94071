"""Runs one peer's `measure` with the JSON arguments on standard input, and prints its figures as JSON."""

import json
import sys
from importlib import import_module

peer = import_module(f"{__package__}.{sys.argv[1]}")
print(json.dumps(peer.measure(**json.load(sys.stdin))))
