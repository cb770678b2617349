"""The command line, one module a subcommand. None imports anything heavy until it runs."""
