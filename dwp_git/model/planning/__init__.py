"""Drafting a plan with an agent: its prompt, its reply, and the task list that it starts from."""
