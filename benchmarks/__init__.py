"""termbus and its peers on the same work, interleaved in one run. scripts/bench runs them."""
