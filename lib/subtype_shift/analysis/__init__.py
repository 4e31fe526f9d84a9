"""Statistics of saved predictions. Nothing here imports torch."""

BINS = 15  # of ECE; it is here so that the command line can name it without loading NumPy
