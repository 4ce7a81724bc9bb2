"""Real-time identification: learn a rig's dynamics sample by sample."""

from rtid.errors import InputError
from rtid.identifier import Identifier
from rtid.learners import MLP, RLS, DynamicNet
from rtid.loading import load
from rtid.results import Parameter, Result

__all__ = ["MLP", "RLS", "DynamicNet", "Identifier", "InputError", "Parameter", "Result", "load"]
