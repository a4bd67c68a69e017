"""From posed views, of any number of scans, to a closed surface."""
