"""How results are shown. A builder in `documents` makes a `Document`, and `renderers` give it each form."""
