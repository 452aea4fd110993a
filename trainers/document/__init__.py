"""Document-level extractors: one front end that finds entities, and a head per model that assembles records."""
