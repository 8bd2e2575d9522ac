"""Copy everything out to a file and back in, across databases too."""
