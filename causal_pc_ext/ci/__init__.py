"""The independence tests: their protocol, their catalogue, and a folder for each family."""
