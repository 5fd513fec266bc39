"""The values of `reviewed_by`, which says where a run's score came from in a review."""

AGREED = "agreement"  # every setting gave this answer, so it scores 1 unchecked
BY_GRADER = "grader"
BY_PERSON = "person"
NO_ANSWER = "no answer"  # it was empty, invalid or cut off, so it scores 0
