"""Auditing anyone's model from its outputs. Only `models` imports torch."""
