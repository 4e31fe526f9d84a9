"""Reading and checking a table of model outputs, from a file or from memory."""
