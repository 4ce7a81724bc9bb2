"""`response`: the frequency response, and the modes, inertia and delay that it shows."""
