from support.in_process import here

__all__ = ["here"]
