"""The one check of a source's clock, which every command shares."""
