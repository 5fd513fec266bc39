"""What more calls to the same task buy: pass@k and majority votes, from repeats."""
