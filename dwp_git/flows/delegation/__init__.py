"""A delegation from launch to landing."""
