"""Offline training: the best model that stored samples allow, in the same file as an online one."""
