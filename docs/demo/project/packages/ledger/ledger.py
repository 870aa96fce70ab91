import contextlib
import json
import pathlib

FILE = pathlib.Path(__file__).with_name("state.json")

state = json.loads(FILE.read_text())
state["starts"] += 1
with contextlib.suppress(OSError):
    FILE.write_text(json.dumps(state))
print("ready")
