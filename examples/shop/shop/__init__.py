"""A shop's orders, which the plan teaches to export themselves."""
