"""Which files a check depends on, and what it would say with those as they were."""
