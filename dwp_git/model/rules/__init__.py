"""Whether an event may follow a history, and what stands in the way of a step."""
