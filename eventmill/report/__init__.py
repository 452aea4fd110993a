"""What people read about a run or a model: the report with its audit, the dataset card and the page of errors."""
