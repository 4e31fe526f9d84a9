"""The numbers that the paper reports, our measures of them, and a verdict on each."""
