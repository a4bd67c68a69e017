"""What is on disk: scan folders, result folders and projects."""
