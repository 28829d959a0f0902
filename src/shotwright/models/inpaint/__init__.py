"""Classical video inpainting: the remover that needs no weights."""

from shotwright.models.inpaint.remover import FlowRemover

__all__ = ["FlowRemover"]
