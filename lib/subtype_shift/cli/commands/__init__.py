"""A module for each command, with `add_options(parser)` and `run(arguments)`.

The module's name is the command's, and its docstring is the command's help. So that help and
errors come at once, `run` reads its study first, and only then imports what loads pandas.
"""
