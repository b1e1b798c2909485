"""The sealed store, its guarded writer, checkpoints and verification."""
