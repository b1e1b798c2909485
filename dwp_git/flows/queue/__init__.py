"""The merge queue's steps: build a candidate, check it, and land it or record why not."""
