"""CAN buses and their logs, by python-can, with the signals of a DBC file, by cantools."""
