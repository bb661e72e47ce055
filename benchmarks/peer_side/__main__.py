"""Call the named function with the arguments on standard input, and print its result as JSON."""

import json
import sys
from importlib import import_module

module, name = sys.argv[1].split(".")
function = getattr(import_module(f"benchmarks.peer_side.{module}"), name)
json.dump(function(**json.load(sys.stdin)), sys.stdout)
