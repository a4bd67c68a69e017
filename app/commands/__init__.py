"""One module a command. Each imports its job on use, so that --help answers at once."""
