"""Configuration, addon descriptors and abilities."""
