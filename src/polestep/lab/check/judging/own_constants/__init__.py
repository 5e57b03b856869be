"""Judge equations that have constants of their own, by fitting a machine to them."""
