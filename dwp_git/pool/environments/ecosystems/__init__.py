"""One module for each ecosystem, each with one subclass of `Project`."""
