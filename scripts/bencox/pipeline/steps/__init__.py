"""One module for each rule. Its `main` reads inputs, calls the library and writes outputs."""
