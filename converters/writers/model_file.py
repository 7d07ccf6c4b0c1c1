"""What a target's writer says about the file that it wrote."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelFile:
    name: str
    companions: tuple[str, ...] = ()  # further files that the runtime reads
    lowest_code: int | None = None  # of the integer type that quantised outputs have; None where they are floats
    pixels_per_column: int = 1
    undelegated_operators: tuple[str, ...] | None = None  # that run outside XNNPACK, if the runtime has it
    float_layers: tuple[str, ...] = ()  # that the plan rounds, and the runtime still runs in float
