"""Reading what other tools wrote. The originals are only read."""
