"""What people see while they wait, and the words that results are put in."""
