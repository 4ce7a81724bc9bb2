"""Sources of live samples."""
