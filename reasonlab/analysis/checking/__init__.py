"""Whether new runs are worse than earlier ones, for CI."""
