"""Plan files, contracts and their amendments."""
