"""Arrays in, frozen results out: no files, no tables, no plots."""
