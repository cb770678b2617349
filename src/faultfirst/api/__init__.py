"""One module a public function: read, compute, write."""
