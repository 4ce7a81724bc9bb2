"""Writes a saved model as C for a microcontroller, and checks that it computes the same bits."""
