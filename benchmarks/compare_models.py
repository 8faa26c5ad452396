"""Times the linear models beyond the lasso and two-class logistic regression, beside their peers.

Each contender gets the loosest tolerance that reaches a relative suboptimality of 1e-6 (for MCP, a
stationarity of 1e-6), and its best variant, thread count and memory order. The first run tunes
these; later runs reuse them. A fit is ended after 4 s. Contenders left out of a run appear with
their latest times, so `--contenders Fenchel` times Fenchel alone.
"""

import compare
from suites import MODELS

if __name__ == "__main__":
    compare.run(MODELS, {}, "benchmarks/run models", __doc__)
