"""Seconds for an epoch of the CNN-LSTM in PyTorch, as JSON. Needs only torch.

    run_torch.py INPUTS WINDOWS KNOTS BATCHES

"rollout" does the work of thermojax's training: each answer is fed back as the last temperature.
"one_step" is always given the measured one, so it can use the fused Conv1d and LSTM kernels.
"""

import json
import sys
import time

import torch
from torch import nn
from torch.nn.functional import pad, silu

INPUTS, WINDOWS, KNOTS, BATCHES = map(int, sys.argv[1:])
WIDTH = 2 * INPUTS + 2


class Rollout(nn.Module):
    """At one instant a convolution is a linear map, which is faster here than Conv1d."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(7 * WIDTH, 64), nn.Linear(3 * 64, 128)
        self.cell, self.output = nn.LSTMCell(128, 128), nn.Linear(128, 1)

    def forward(self, features, readings, seen):
        inputs, maps = torch.zeros(WINDOWS, 7 * WIDTH), torch.zeros(WINDOWS, 3 * 64)
        previous, state, estimates = readings[0], None, []
        for given, reading, read in zip(features[1:], readings[1:], seen[1:], strict=True):
            inputs = torch.cat([inputs[:, WIDTH:], given, previous], 1)
            maps = torch.cat([maps[:, 64:], silu(self.first(inputs))], 1)
            state = self.cell(silu(self.second(maps)), state)
            estimates.append(torch.lerp(previous, self.output(state[0]), 0.08))
            previous = torch.where(read, reading, estimates[-1])
        return torch.stack(estimates)


class OneStep(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv1d(WIDTH, 64, 7), nn.Conv1d(64, 128, 3)
        self.lstm, self.output = nn.LSTM(128, 128), nn.Linear(128, 1)

    def forward(self, features, readings, seen):
        x = torch.cat([features[1:], readings[:-1]], 2).permute(1, 2, 0)
        x = silu(self.second(pad(silu(self.first(pad(x, (6, 0)))), (2, 0))))
        return torch.lerp(readings[:-1], self.output(self.lstm(x.permute(2, 0, 1))[0]), 0.08)


def epoch_seconds(network):
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3, fused=True)
    features, readings = torch.randn(KNOTS, WINDOWS, WIDTH - 1), torch.rand(KNOTS, WINDOWS, 1)
    seen = torch.arange(KNOTS)[:, None, None] <= torch.randint(KNOTS // 2, (WINDOWS, 1))
    for batch in range(-3, BATCHES):
        if batch == 0:
            start = time.perf_counter()
        optimiser.zero_grad()
        (network(features, readings, seen) - readings[1:]).abs().mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
    return time.perf_counter() - start


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # as XLA does
    print(json.dumps({"rollout": epoch_seconds(Rollout()), "one_step": epoch_seconds(OneStep())}))
