"""Neural models as translators: alone, or rescoring another model. Nothing here imports PyTorch."""
