"""Rankers, one module each. `evidence` defines their interface and `registry` finds them."""
