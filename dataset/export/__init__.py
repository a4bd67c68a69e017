"""Writing a project as a dataset, as docs/export.md describes it. `formats.py` lists the formats, one module each."""
