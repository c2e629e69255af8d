import gc

import numpy as np
import pytest


def pytest_collection_finish():
    # Each full collection would otherwise walk through every library that the tests import.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def unseeded_numpy():
    """As in a new process, whatever an earlier test has seeded."""
    before = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.MT19937())
    yield
    np.random.set_bit_generator(before)


@pytest.fixture
def unconfirmed(monkeypatch):
    """For simulated error rates. Confirming takes new processes, and can only withhold a certificate."""
    monkeypatch.setattr("bbdsl.runtime.backends.confirming.Confirming.confirm", lambda *_: None)
