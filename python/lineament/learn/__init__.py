"""Learners for any table, in scikit-learn's style. They know nothing of images."""
