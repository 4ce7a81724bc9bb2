"""Puts signals that have times of their own on one clock."""
