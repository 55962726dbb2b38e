"""The model file, inference and what a model costs."""
