"""Estimating a deployed model's accuracy from its unlabelled outputs. It needs no torch."""
