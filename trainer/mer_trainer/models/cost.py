"""What a network costs to store and to run."""

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from mer_trainer.models.settings import Inputs


def measure_cost(network: nn.Module, inputs: Inputs) -> dict[str, int]:
    """Its parameters, and its multiply-adds on a batch of one."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(*(torch.zeros(1, *spec.shape) for spec in inputs.values()))
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "multiply_adds": counter.get_total_flops() // 2,
    }
