"""The Arduino sketch, as a package so that it ships in the wheel."""
