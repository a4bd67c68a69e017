"""A project on disk, as docs/project.md describes it.

Objects, scans, models, scenes and frames are handles on folders. They keep nothing in memory, so they show what
another process has written, and a damaged file raises InputError only for whoever reads it.
"""
