"""The command line, file readers, simulators and views of rtid."""

__all__: list[str] = []
