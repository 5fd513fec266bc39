"""Finding that setting without paying for the whole grid."""
