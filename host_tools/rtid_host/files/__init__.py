"""Readers for stored data."""
