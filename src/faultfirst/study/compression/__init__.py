"""Turns a trained Keras network into a quantized model for a phone."""
