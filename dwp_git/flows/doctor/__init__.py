"""`doctor`: checking the set-up and the work in progress, and saying how to mend each finding."""
