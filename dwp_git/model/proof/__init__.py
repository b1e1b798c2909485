"""How well a task is proved, and what a check's command and output say."""
