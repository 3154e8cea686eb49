"""The output merger on NumPy images, with no draw."""
