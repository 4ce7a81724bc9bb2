"""`state-space`: from inputs to outputs, through hidden states."""
