"""The `dex` command."""
