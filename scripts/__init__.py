"""One thin step for each rule: read, call the library, write."""
