"""The C kernels, shipped as sources."""
