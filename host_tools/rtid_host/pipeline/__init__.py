"""The path from a source, through the chosen channels and rows, to an identifier."""
