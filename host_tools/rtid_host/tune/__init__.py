"""Designs a position loop for each axis of a model. Nothing here drives a motor."""
