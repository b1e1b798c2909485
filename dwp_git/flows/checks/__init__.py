"""Running a task's checks, and recording their results."""
