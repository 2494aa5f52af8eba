"""Weir beside its peers. bench/run builds the programs and starts this."""
