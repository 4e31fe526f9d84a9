"""Datasets, their four-way splits, and the cache of decoded images."""
