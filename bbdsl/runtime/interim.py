"""Stand-ins for the learner's members that are about to land."""

import os
from collections import Counter

import cloudpickle

from bbdsl.algorithms.kinds import Model
from bbdsl.algorithms.learner import Learner

for _name, _value in {
    "check_pointwise": lambda *_: None,
    "environment": os.environ,
    "check_loads": lambda self: None,
    "settle_output": lambda self, output: None,
    "dump_model": lambda self, model: cloudpickle.dumps(model),
    "load_model": lambda self, packed: cloudpickle.loads(packed),
}.items():
    if not hasattr(Learner, _name):
        setattr(Learner, _name, _value)
if not hasattr(Model, "warnings"):
    Model.warnings = ()
