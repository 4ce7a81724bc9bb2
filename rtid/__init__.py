"""Real-time identification of rigs, sample by sample."""
