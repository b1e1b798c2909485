"""`git dwp run`: the single commands' flows, driven until the plan is green or stuck."""
