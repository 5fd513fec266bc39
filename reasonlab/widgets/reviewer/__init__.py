"""The widget in which a person marks the answers on which settings disagree."""
