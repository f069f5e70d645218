"""Times minitf beside its peers. Run `make bench`."""
