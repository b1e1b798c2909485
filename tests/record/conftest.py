from support.launched_fixtures import launcher, repo, worked  # noqa: F401
