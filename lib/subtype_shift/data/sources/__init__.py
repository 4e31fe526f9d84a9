"""One file for each dataset: how to find its images and their two levels of labels."""
