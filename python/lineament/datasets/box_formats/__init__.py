"""The label formats: each parser turns one file into `Record`s, and touches no image."""
