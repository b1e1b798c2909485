- id: git-dwp
  name: git dwp guard
  description: Refuse a commit while a plan's record holds bytes that git dwp did not write.
  language: script
  entry: hooks/guard pre-commit
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
- id: git-dwp-merge
  name: git dwp guard
  description: Refuse a merge that does anything to a tracked journal but add sealed lines.
  language: script
  entry: hooks/guard pre-merge-commit
  stages: [pre-merge-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
