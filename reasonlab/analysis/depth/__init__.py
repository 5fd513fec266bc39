"""What the thinking bought along its length: where an answer settled, and score and cost at each budget."""
