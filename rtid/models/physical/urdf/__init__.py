"""From a URDF to a term table: its tree of bodies, their Newton-Euler regressor, and its base parameters."""
