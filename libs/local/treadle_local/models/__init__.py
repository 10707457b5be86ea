"""Chat models that run on this machine, on llama.cpp."""

from treadle_local.models.server import STARTER, model_server, running_model

__all__ = ["STARTER", "model_server", "running_model"]
