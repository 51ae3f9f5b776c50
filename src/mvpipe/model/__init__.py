"""A fitted model apart from its run: saved as JSON, applied to tables, written as SQL."""

from mvpipe.model.document import save_refusal
from mvpipe.model.fitted import Model, load_model

__all__ = ["Model", "load_model", "save_refusal"]
