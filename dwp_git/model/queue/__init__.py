"""What to do next: which tasks are ready, and how the merge queue moves."""
