"""The `lanewise` command."""
