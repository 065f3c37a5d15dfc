"""One file for each operation: its signature and its public function."""
