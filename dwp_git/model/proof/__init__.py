"""Which files a check depends on, and how well a task is proved."""
