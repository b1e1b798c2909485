"""The final review: its prompt, and the verdict in a reply."""
