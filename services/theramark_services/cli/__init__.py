"""The `theramark` command."""
