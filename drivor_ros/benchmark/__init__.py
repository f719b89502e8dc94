"""Times each path beside the authors' way of running the model."""
