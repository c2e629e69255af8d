"""Certifies a small PyTorch network: `python examples/torch_network.py`. Needs `pip install torch`.

On a table of numbers, `--algorithm examples/torch_network.py:fit` names it on the command line.
"""

import numpy as np
import torch

import bbdsl


def as_tensor(table):
    return torch.tensor(np.asarray(table, dtype=np.float32))


def fit(X, y, seed, width=16, steps=40):
    # bbdsl has seeded torch's global generator from `seed`, so both fits of a pair start from the
    # same weights. A generator of your own would take `seed` itself.
    inputs, targets = as_tensor(X), as_tensor(y)
    network = torch.nn.Sequential(
        torch.nn.Linear(inputs.shape[1], width), torch.nn.Tanh(), torch.nn.Linear(width, 1)
    )
    optimizer = torch.optim.SGD(network.parameters(), lr=0.1, weight_decay=0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(network(inputs)[:, 0], targets).backward()
        optimizer.step()

    def predict(X):
        with torch.no_grad():
            return network(as_tensor(X))

    return predict


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    X = generator.normal(size=(10_000, 3))
    y = np.sin(X[:, 0]) + 0.3 * generator.normal(size=len(X))
    print(bbdsl.certify(fit, X, y, n=100, epsilon=0.1))
