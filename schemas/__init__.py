"""What the data is, and how each file format is read and written."""
