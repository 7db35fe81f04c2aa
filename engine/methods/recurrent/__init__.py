"""Recurrent networks: trained in numba, and scored by onnxruntime."""
