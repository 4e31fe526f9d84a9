"""Statistics of saved predictions. Nothing here imports torch."""

BINS = 15  # of ECE
