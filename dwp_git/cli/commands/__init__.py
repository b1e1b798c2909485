"""One module per command, each exposing `command`, imported only when it is called."""
