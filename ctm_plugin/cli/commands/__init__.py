"""The commands, in modules that follow the sections of `ctm --help`."""
