"""Joint event and temporal relation extraction (Han, Ning and Peng, EMNLP 2019)."""
