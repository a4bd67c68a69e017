"""The command line, the window, and the jobs that both of them run."""
