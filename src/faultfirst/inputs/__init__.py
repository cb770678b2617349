"""Users' files, read into validated arrays with ids."""
