"""`export`: rows as a file for another program."""
