"""The rules that say whether an event may follow a history, and what blocks a step."""
