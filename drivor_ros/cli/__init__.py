"""The `drivor` command: argument parsing only."""
