"""Designs test signals. It writes them, and never drives a motor."""
