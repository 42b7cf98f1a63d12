"""The HTML report of `explain` and of a profile: one file, with no script and nothing to fetch."""
