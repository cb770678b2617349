"""Damage planted with the real quantizers, to measure how well `explain` finds it."""
