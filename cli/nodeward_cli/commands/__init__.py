"""One module or folder for each command, named as the user types it.

A command imports what it needs inside its function, so that `--help` stays quick.
"""
