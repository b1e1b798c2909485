"""What the stand-in programs share, as files in $STANDINS."""

import json
import os
import sys

FOLDER = os.environ["STANDINS"]
# While this file exists, an agent that starts in a pane shows a question.
QUESTION = f"{FOLDER}/question"
AGENT = ["sh", f"{FOLDER}/agent.sh"]


def log_call(program):
    with open(f"{FOLDER}/calls", "a") as calls:
        calls.write(json.dumps([program, *sys.argv[1:]]) + "\n")


def load(name):
    try:
        with open(f"{FOLDER}/{name}") as file:
            return json.load(file)
    except FileNotFoundError:
        return None


def save(name, value):
    temporary = f"{FOLDER}/.{os.getpid()}"
    with open(temporary, "w") as file:
        json.dump(value, file)
    os.replace(temporary, f"{FOLDER}/{name}")
