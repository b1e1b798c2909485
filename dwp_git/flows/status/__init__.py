"""What `status`, `next`, `list` and `log` show."""
