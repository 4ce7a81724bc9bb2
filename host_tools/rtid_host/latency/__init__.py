"""How long an update takes on this machine."""
