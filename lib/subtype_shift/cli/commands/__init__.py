"""A module for each command, with `add_options(parser)` and `run(arguments)`.

The module's name is the command's, and its docstring is the command's help. Every start imports
all of them, so each imports what it works with inside `run`.
"""
