"""CoreML's built-in LSTM, unrolled. The `neuralnetwork` layers and the ML program op share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from faultfirst.core.arrays import Array
from faultfirst.runtimes.coreml import shaping
from faultfirst.runtimes.coreml.arithmetic import apply, clip, dense
from faultfirst.runtimes.coreml.graph import Value


@dataclass(frozen=True)
class Lstm:
    """Weights are stacked by gate: input, forget, output, then the block input."""

    input_weights: Array
    state_weights: Array
    bias: Array | None
    activations: Sequence[Callable[[Value], Value]]  # Of the gates, the block input, the output.
    cell_limit: float | None
    backwards: bool

    def run(self, x: Value, state: Value, cell: Value, every_step: bool) -> list[Value]:
        """From (steps, batch, inputs) to the outputs in the order computed, the state and cell."""
        gate, block, squash = self.activations
        steps, states = shaping.unstack(x), []
        for step in steps[::-1] if self.backwards else steps:
            sums = apply(
                "Add", dense(step, self.input_weights, self.bias), dense(state, self.state_weights)
            )
            admit, keep, emit, new = shaping.split(sums, [state.shape[-1]] * 4, -1)
            cell = apply(
                "Add", apply("Mul", gate(keep), cell), apply("Mul", gate(admit), block(new))
            )
            if self.cell_limit:
                cell = clip(cell, -self.cell_limit, self.cell_limit)
            state = apply("Mul", gate(emit), squash(cell))
            states.append(state)
        return [shaping.stack(states if every_step else [state]), state, cell]


def both_ways(forwards: list[Value], backwards: list[Value]) -> Value:
    """Join the outputs of two directions, step for step."""
    return shaping.concat([forwards[0], shaping.reverse(backwards[0], [0])], -1)
