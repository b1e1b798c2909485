"""`report`: what is done and what proves it, what failed, and what it cost."""
