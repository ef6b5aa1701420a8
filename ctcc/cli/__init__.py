"""ctcc's own verbs."""
