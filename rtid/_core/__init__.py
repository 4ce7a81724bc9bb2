"""Thin Cython over the C kernels: validate, call C, raise."""
