"""One public function for each command. Import the module you need: some load torch."""
