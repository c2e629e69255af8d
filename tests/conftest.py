import numpy as np
import pytest


@pytest.fixture
def unseeded_numpy():
    """As in a new process, whatever an earlier test has seeded."""
    before = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.MT19937())
    yield
    np.random.set_bit_generator(before)
