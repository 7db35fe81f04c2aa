"""The same network, weights and batches as networks.py, in PyTorch. It prints its early loss and its seconds."""

import sys
import time

import numpy as np
import torch

torch.set_num_threads(1)
given = np.load(sys.argv[1])
histories, labels, kept = (torch.from_numpy(given[name]).float() for name in ("histories", "is_case", "kept"))
_, branches, units, _ = kept.shape
weights = torch.from_numpy(given["weights"])
layers = torch.nn.ModuleList(torch.nn.LSTM(histories.shape[-1], units, batch_first=True) for _ in range(branches))
output = torch.nn.Linear(branches * units, 1)
with torch.no_grad():
    for layer, matrix in zip(layers, weights[: -branches * units - 1].reshape(branches, 4, units, -1), strict=True):
        matrix = matrix[[0, 2, 3, 1]].flatten(0, 1)  # to PyTorch's order of gates
        layer.weight_hh_l0[:], layer.weight_ih_l0[:], layer.bias_ih_l0[:] = (
            matrix[:, :units],
            matrix[:, units:-1],
            matrix[:, -1],
        )
        layer.bias_hh_l0.zero_().requires_grad_(False)
    output.weight[:], output.bias[:] = weights[-branches * units - 1 : -1], weights[-1]
optimiser = torch.optim.AdamW(
    [*layers.parameters(), *output.parameters()], eps=1e-7, weight_decay=float(given["decay"]), fused=True
)

losses, start = [], time.perf_counter()
for rows, steps, keep, rate in zip(given["rows"], given["steps"], kept, given["rates"], strict=True):
    batch = histories[rows, -steps:]
    states = [layer(batch[:, :, branch])[1][0][0] * keep[branch].T for branch, layer in enumerate(layers)]
    loss = torch.nn.functional.binary_cross_entropy_with_logits(output(torch.cat(states, dim=1))[:, 0], labels[rows])
    optimiser.param_groups[0]["lr"] = rate
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    losses.append(loss.item())
print(np.mean(losses[:100]), time.perf_counter() - start)
