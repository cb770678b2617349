"""Bounds on a change in accuracy that hold however often one looks, for `estimate` and `compare`.

Where two models disagree, an input is a gain (+1), a loss (-1) or neither (0). The disagreements
stand in a random order that reads no label. Bettors walk down it with stakes that read no label
either, and a net gain against which they grow rich is ruled out (Waudby-Smith and Ramdas, 2024).

An input without a label counts at its worst for the bettors, and their wealth rises with every
outcome. So whichever labels are given, they are no richer than at some point of the one walk with
all labels, and Ville's inequality bounds that walk as a whole. Nothing needs to know who chose a
label, or why another is missing.
"""
