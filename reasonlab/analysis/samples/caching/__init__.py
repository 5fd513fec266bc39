"""What runs would have cost in production, where no repeat or other setting has put their prompts in a cache."""
