"""A plan as others read it: context, prompts and the snapshot."""
